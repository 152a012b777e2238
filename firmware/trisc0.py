"""TRISC0 drives the unpackers."""

from ttc.firmware.trisc import main as main

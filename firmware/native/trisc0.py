"""TRISC0 drives the unpackers."""

from ttc.firmware.native.trisc import main as main

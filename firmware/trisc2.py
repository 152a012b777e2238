"""TRISC2 drives the packers."""

from ttc.firmware.trisc import main as main

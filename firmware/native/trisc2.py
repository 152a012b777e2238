"""TRISC2 drives the packers."""

from ttc.firmware.native.trisc import main as main

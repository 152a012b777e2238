"""TRISC1 drives the matrix and vector units."""

from ttc.firmware.native.trisc import main as main

"""TRISC1 drives the matrix and vector units."""

from ttc.firmware.trisc import main as main

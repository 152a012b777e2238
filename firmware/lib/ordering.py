"""Waiting for stores to L1, which needs a word that the host has set aside."""

from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import complete_store


def settle_l1() -> None:
    """Wait until this RISC's stores to L1 have landed. They land in order, so one more tells."""
    complete_store(host.SCRATCH, 0)

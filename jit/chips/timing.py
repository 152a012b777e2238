"""How long things take on each family, in cycles. The simulator's estimates come from here."""

from typing import NamedTuple


class Timing(NamedTuple):
    link_bytes: int  # that a link of the NoC carries in a cycle


WORMHOLE = Timing(link_bytes=32)
BLACKHOLE = Timing(link_bytes=64)

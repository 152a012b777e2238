"""An idle Ethernet core: one with no link to serve. It takes launches as BRISC does, but alone."""

from ttc.abi.native import mailbox
from ttc.firmware.lib import noc
from ttc.firmware.native.launch import (
    begin_launch,
    clear_zeros,
    end_launch,
    prepare_kernel,
    run_kernel,
)
from ttc.lang.intrinsics import call_address, store, symbol_address


def main() -> None:
    """Boot, then take launches for ever."""
    clear_zeros()
    noc.boot()
    store(mailbox.RUN, mailbox.IDLE)
    while True:
        begin_launch()
        call_address(symbol_address("evict_instructions"))
        prepare_kernel()
        run_kernel()
        end_launch()

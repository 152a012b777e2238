"""The registers that only an Ethernet core has, and those that it lacks."""

from ttc.chips.ethernet import TX_COMMAND, TX_DESTINATION, TX_SIZE, TX_SOURCE, TX_WRITE
from ttc.sim import registers as at
from ttc.sim.compiled import native
from ttc.sim.ethernet.transmit import start_write
from ttc.sim.hazards import check_reserved
from ttc.sim.polling import note_load, note_progress
from ttc.sim.state import Chip, Core, Risc
from ttc.sim.violations import EthernetRule, Unmodelled


@native
def check_register(core: Core, address: int) -> None:
    """For a load or a store. Of a worker's registers, it has the clock, the NoCs and streams."""
    check_reserved(core.port, address, 4)
    if at.NOCS <= address < at.STREAMS:
        if not core.port.nocs >> (address >> 16 & 1) & 1:
            raise EthernetRule("this NoC is the base firmware's, which may use it at any time")
    elif not (
        address < at.RAM + 0x10000  # which is refused as on a worker
        or at.CLOCK_LOW <= address <= at.CLOCK_LATCHED
        or at.STREAMS <= address < at.STREAMS + 32 * 0x1000
        or TX_COMMAND <= address <= TX_DESTINATION
    ):
        raise Unmodelled("this register of an Ethernet core")


@native
def load_queue(core: Core, risc: Risc, address: int) -> int:
    """A load from the transmit queue, by which the RISC may learn that it is free."""
    port = core.port
    if port.accepted_at <= risc.clock:
        port.is_busy = 0
    value = at.peek(core, risc, address)
    note_load(risc, address, value)
    if address == TX_COMMAND:
        port.loads_due = min(port.loads_due, 1)
    if address == port.busy_field.address and port.loads_due == 1 and not port.is_busy:
        port.loads_due = 0
    return value


@native
def store_queue(chip: Chip, core: Core, risc: Risc, address: int, value: int) -> None:
    """A RISC that has not seen the queue free is at fault, whether or not it is free by now."""
    port = core.port
    if port.loads_due:
        raise EthernetRule("the transmit queue may still be busy with its last command")
    if address == TX_SOURCE:
        port.source = value
    elif address == TX_SIZE:
        port.size = value
    elif address == TX_DESTINATION:
        port.destination = value
    elif address == TX_COMMAND and value == TX_WRITE:
        note_progress(risc)
        start_write(chip, core, risc)
    else:
        raise Unmodelled("this store to the transmit queue")

"""The functions that an Ethernet core's firmware offers its kernel, to share their RISC.

They take and give nothing. Only firmware that shares its RISC with the base firmware needs the
first two.
"""

SERVICES = ("idle", "proceed", "halt")  # as firmware/native/erisc.py names them

SERVICE_PREFIX = "__service_"
IDLE = SERVICE_PREFIX + "idle"  # for each round of a wait; the NoC may not be used after it
PROCEED = SERVICE_PREFIX + "proceed"  # after a wait, and now and then at work; the NoC is ready
HALT = SERVICE_PREFIX + "halt"  # after a fault; it never returns

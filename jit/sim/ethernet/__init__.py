"""Ethernet cores, and the links between chips.

`bus` has an Ethernet core's registers. `transmit` takes a write from its queue to the peer's L1.
`base_firmware` stands in for Tenstorrent's code while a RISC runs, and `control` does so for the
host, which starts and stops the RISC. `wiring` says which core is linked to which.
"""

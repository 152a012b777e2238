# A mock card with one chip, which has all its workers.
arch: {0: blackhole}
chips: {}
chips_with_mmio: [{0: 0}]
ethernet_connections: []
harvesting: {0: {noc_translation: true, harvest_mask: 0, eth_harvesting_mask: 288, pcie_harvesting_mask: 2}}
boards: [[{board_id: 0x41000000001}, {board_type: p150}, {chips: [0]}]]

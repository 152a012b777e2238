# A mock card with one chip, which lacks its last row of workers.
arch: {0: wormhole_b0}
chips: {0: [0, 0, 0, 0]}
chips_with_mmio: [{0: 0}]
ethernet_connections: []
harvesting: {0: {noc_translation: true, harvest_mask: 512}}
boards: [[{board_id: 0x100018000000001}, {board_type: n150}, {chips: [0]}]]

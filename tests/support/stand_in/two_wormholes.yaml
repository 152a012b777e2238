# A mock card with two chips, which two links join.
arch: {0: wormhole_b0, 1: wormhole_b0}
chips: {0: [0, 0, 0, 0], 1: [1, 0, 0, 0]}
chips_with_mmio: [{0: 0}]
ethernet_connections:
  - [{chip: 0, chan: 8}, {chip: 1, chan: 0}]
  - [{chip: 0, chan: 9}, {chip: 1, chan: 1}]
harvesting:
  0: {noc_translation: true, harvest_mask: 768}
  1: {noc_translation: true, harvest_mask: 768}
boards: [[{board_id: 0x100014000000001}, {board_type: n300}, {chips: [0, 1]}]]

"""What a kernel may assume of its host: the memory map, and the protocol of a launch."""

"""The build cache: keys, the store on disk, its upkeep, and explanations of misses."""

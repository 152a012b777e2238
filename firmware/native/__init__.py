"""ttc's own firmware: boot, launch and dispatch."""

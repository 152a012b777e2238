"""What runs on the cores, written in the kernel language."""

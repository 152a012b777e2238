"""The host side: devices, tensors and launches."""

"""Command queues and traces: the host's side of firmware/dispatch.py."""

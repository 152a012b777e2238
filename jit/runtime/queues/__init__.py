"""Command queues and traces: the host's side of firmware/native/dispatch.py."""

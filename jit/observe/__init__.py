"""Profiler, watcher and device print: device buffers -> reports."""

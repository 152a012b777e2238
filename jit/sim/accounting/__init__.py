"""Gives every cycle of a kernel an owner, while the host asks for that.

Compiled code adds to the tables of `state` (`charging`). Whenever no recorded kernel is running,
Python copies and empties them, and later makes an `Activity` of a launch's copies (`recorder`).
"""

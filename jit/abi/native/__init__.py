"""The conventions of ttc's own firmware."""

"""A partial evaluator for Python's syntax tree.

It runs a kernel as far as constants allow, and writes IR for the rest. So one walk checks the
source, gives it types and specialises it. Each function takes the `Context` of one core first.
"""

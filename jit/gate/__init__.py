"""The pre-merge gate: a change, and a git revision or a saved report -> a verdict."""

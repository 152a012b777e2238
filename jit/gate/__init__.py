"""The pre-merge size gate: two git revisions, or two tt-metal caches, -> a verdict."""

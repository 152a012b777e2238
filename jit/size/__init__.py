"""Any ELF -> a ledger of its bytes -> views, diffs and stack bounds."""

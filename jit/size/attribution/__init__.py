"""Sections and chains of calls -> the ledger, in which every byte has one owner."""

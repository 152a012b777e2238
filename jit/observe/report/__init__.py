"""A profile's report: from the journal of a run to two CSV files, a timeline and a page."""

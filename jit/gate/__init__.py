"""Two git revisions -> a verdict on size."""

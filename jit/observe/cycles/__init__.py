"""Why an op took its time: from a simulator's activity to a bound, its reason and its lines."""

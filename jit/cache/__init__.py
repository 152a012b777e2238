"""The build cache: keys, store and explanations."""

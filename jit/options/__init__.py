"""What decides a build, beside the source."""

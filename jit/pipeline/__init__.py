"""The build: `stages` are its steps, `builder` takes one variant through them and the cache, and
`run` builds all that a command names."""

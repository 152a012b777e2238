"""Source -> a checked, typed and specialised program. A kernel file is parsed, never run.

The way in is `sources.Sources`, then `kernels.find_kernels`, `consts.variants` and
`lower.lower_kernel`. What comes out is described in `ttc.ir`.
"""

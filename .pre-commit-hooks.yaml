- id: ttc-gate
  name: ttc size gate
  description: Check that every kernel fits its limits, with its zones off and on.
  entry: ttc gate
  language: python
  # A helper's change reaches kernels in other files, so all are checked. The cache keeps it quick.
  pass_filenames: false
  files: (\.py|^pyproject\.toml|^ttc\.toml)$

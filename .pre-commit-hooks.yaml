- id: ttc-gate
  name: ttc gate
  description: Check that every kernel fits its limits, with its zones off and on.
  entry: ttc gate
  language: python
  # A helper's change reaches kernels in other files, so all are checked. The cache keeps it quick.
  pass_filenames: false
  # pre-commit matches no deleted file, and deleting a helper breaks its kernels.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

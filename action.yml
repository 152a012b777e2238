name: ttc gate
description: Fail a pull request whose merge would put a Tensix kernel over a limit or a budget.

inputs:
  base:
    description: The revision to merge into. Empty checks the work tree against the limits alone.
    # The branch, and not the event's `base.sha`, which can be older than what was checked out:
    # the growth and the waivers of the commits between would count as this pull request's.
    default: >-
      ${{ github.base_ref && format('origin/{0}', github.base_ref)
      || github.event.merge_group.base_sha }}
  baseline:
    description: A saved `ttc gate --json` to judge growth against, in place of the base's builds.
    default: ""
  working-directory:
    description: The folder of the repository, if it was checked out with `path`.
    default: "."
  args:
    description: More arguments for `ttc gate`, separated by spaces.
    default: ""
  python-version:
    description: The Python that ttc is installed for.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        # The job's later steps keep their own Python. Ours must then be told of its libpython.
        update-environment: false

    - name: Install ttc
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I, so that no module of the branch under test is imported in place of Python's own.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/ttc"
        "$RUNNER_TEMP/ttc/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/ttc-cache
        key: ttc-${{ github.sha }}
        restore-keys: ttc-

    - name: Gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs arrive as variables, and never as text of the script.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        BASE: ${{ inputs.base }}
        BASELINE: ${{ inputs.baseline }}
        ARGS: ${{ inputs.args }}
      run: |
        set -f
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        export TTC_CACHE_DIR="$RUNNER_TEMP/ttc-cache"
        # In a container the checkout has another owner, and git reads it only if told to.
        count=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$count=safe.directory" "GIT_CONFIG_VALUE_$count=$(pwd -P)"
        export GIT_CONFIG_COUNT=$((count + 1))
        # shellcheck disable=SC2086  # ARGS is several words
        "$RUNNER_TEMP/ttc/bin/ttc" gate ${BASE:+"--base=$BASE"} \
          ${BASELINE:+"--baseline=$BASELINE"} $ARGS

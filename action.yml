name: tensorparity compare
description: Fail when a change makes PyTorch, TensorFlow or JAX get a program wrong that the base got right.

inputs:
  framework:
    description: torch, tf or jax.
    required: true
  install:
    description: The command that installs the framework. It runs in each checkout, with that checkout's environment.
    default: pip install .
  base:
    description: The commit to compare with. The default is the pull request's base, or what was there before a push.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  time:
    description: How long to explore.
    default: 10m
  options:
    description: Further options of `tensorparity compare`, such as `--op index_add`.
    default: ""
  out:
    description: The folder for the run.
    default: tensorparity-run

runs:
  using: composite
  steps:
    - name: Compare the base with the change
      shell: bash
      # Through the environment, so that no input is ever read as part of the script.
      env:
        FRAMEWORK: ${{ inputs.framework }}
        INSTALL: ${{ inputs.install }}
        BASE: ${{ inputs.base }}
        TIME: ${{ inputs.time }}
        OPTIONS: ${{ inputs.options }}
        OUT: ${{ inputs.out }}
      run: bash "$GITHUB_ACTION_PATH/.github/compare-with-base.sh"

name: tensorparity compare
description: Fail when a change makes PyTorch, TensorFlow, JAX or MLX get a program wrong that the base got right.

inputs:
  framework:
    description: torch, tf, jax or mlx.
    required: true
  install:
    description: The command that installs the framework. It runs in each checkout, with that checkout's environment.
    default: pip install .
  base:
    description: >-
      The commit, branch or tag to compare with. The default is the pull request's base, or what was there before a push;
      for a branch's first push, the commit at which it left the default branch. Other events must give one.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  time:
    description: How long to explore.
    default: 10m
  options:
    description: Further options of `tensorparity compare`, such as `--op index_add`. They may have quotes and span lines.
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
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        TIME: ${{ inputs.time }}
        OPTIONS: ${{ inputs.options }}
        OUT: ${{ inputs.out }}
      run: bash "$GITHUB_ACTION_PATH/.github/compare-with-base.sh"

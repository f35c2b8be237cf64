name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard explores
        default: 1h

permissions:
  contents: read

# Each night starts from the history that the last one saved.
concurrency:
  group: nightly

env:
  TIME: ${{ inputs.time || '1h' }}

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/cache/restore@v4
        with:
          path: night/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - name: Draw the seed that all shards share
        run: mkdir -p night && shuf -i 0-999999999 -n 1 | tee night/seed
      - uses: actions/upload-artifact@v4
        with:
          name: night
          path: night
          overwrite: true

  shard:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      # PyPI's torch for Linux brings gigabytes of CUDA libraries.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: night
          path: night
      - run: python -m pip install nox
      # Findings and problems are in run.json, and the merge judges them. A shard fails only if it has no record.
      - name: Fuzz
        run: >-
          python -m nox -s nightly -- --time "$TIME" --seed "$(cat night/seed)" --shard "$SHARD"
          --target '*:cpu:*' --history night/history.sqlite --out "parts/shard-${SHARD%/*}"
          || test -f "parts/shard-${SHARD%/*}/run.json"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: part-${{ matrix.shard }}
          path: parts
          retention-days: 7
          overwrite: true

  # Set the repository variable GPU_RUNNER to the label of a runner with an NVIDIA GPU.
  gpu:
    needs: plan
    if: vars.GPU_RUNNER != ''
    runs-on: ${{ vars.GPU_RUNNER }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13" # JAX after 0.10 has no wheels for 3.11
      - uses: actions/download-artifact@v5
        with:
          name: night
          path: night
      # The frameworks pin different CUDA libraries, so each has an environment of its own.
      - name: Install
        run: |
          python -m venv .venv && .venv/bin/pip install .
          for framework in torch tensorflow jax; do
            python -m venv ".venv/$framework" && ".venv/$framework/bin/pip" install ".[$framework-cuda]"
          done
      - name: Fuzz
        run: >-
          .venv/bin/tensorparity fuzz --time "$TIME" --seed "$(cat night/seed)"
          --target 'torch:gpu:*' --target 'tf:gpu:*' --target 'jax:gpu:*'
          --python torch=.venv/torch --python tf=.venv/tensorflow --python jax=.venv/jax
          --history night/history.sqlite --out parts/gpu
          || test -f parts/gpu/run.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: part-gpu
          path: parts
          retention-days: 7
          overwrite: true

  merge:
    needs: [plan, shard, gpu]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: night
          path: night
      - uses: actions/download-artifact@v5
        with:
          pattern: part-*
          path: parts
          merge-multiple: true
      - run: python -m pip install .
      - name: Merge, and fail on a new or returned finding
        run: tensorparity merge parts/* --out run --history night/history.sqlite
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('run/summary.md') != '' }}
        run: cat run/summary.md >> "$GITHUB_STEP_SUMMARY"
      # The cache can be evicted, so the artifact has a copy of the history.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: run
          path: |
            run
            night/history.sqlite
          overwrite: true
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && hashFiles('run/run.json') != '' }}
        with:
          path: night/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}

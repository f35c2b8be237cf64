name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each comparison, and each shard of the hunt, explores
        default: 1h
      accept:
        description: Tokens from a red night's summary, to accept its regressions
      start:
        description: Releases to make the last good ones, as on the first night, such as jax==0.10.2 torch==2.13.0
      restore:
        description: The id of an earlier run, to take the gate's state from its artifact and not from the cache
      device:
        description: The gate that those three are for
        type: choice
        options: [cpu, gpu]
        default: cpu

permissions:
  contents: read

# Each night starts from the state that the last one saved.
concurrency:
  group: nightly

env:
  TIME: ${{ inputs.time || '1h' }}
  # The builds under test are installed for this Python, and JAX drops old ones early.
  PYTHON_VERSION: "3.13"
  # There is no CPU index here, on purpose: PyPI's torch installs the Triton that belongs to each release.
  # torch:cpu:triton is named by itself, so that a night without Triton is not trusted.
  CPU_TARGETS: --target=*:cpu:* --target=torch:cpu:triton
  GPU_TARGETS: --target=torch:gpu:* --target=tf:gpu:* --target=jax:gpu:*

jobs:
  # Set the repository variable GPU_RUNNER to the label of a runner with an NVIDIA GPU, to gate and hunt there too.
  gate:
    runs-on: ${{ matrix.device == 'gpu' && vars.GPU_RUNNER || 'ubuntu-latest' }}
    permissions:
      actions: read
      contents: read
    strategy:
      fail-fast: false
      matrix:
        device: ${{ fromJSON(vars.GPU_RUNNER && '["cpu", "gpu"]' || '["cpu"]') }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: python -m pip install .
      - uses: actions/cache/restore@v4
        if: ${{ !(inputs.restore && inputs.device == matrix.device) }}
        with:
          path: state
          key: gate-${{ matrix.device }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gate-${{ matrix.device }}-
      - uses: actions/download-artifact@v5
        if: ${{ inputs.restore && inputs.device == matrix.device }}
        with:
          name: state-${{ matrix.device }}
          path: state
          run-id: ${{ inputs.restore }}
          github-token: ${{ github.token }}
      - name: Compare the newest builds with the last good ones
        env:
          TARGETS: ${{ matrix.device == 'gpu' && env.GPU_TARGETS || env.CPU_TARGETS }}
          ACCEPT: ${{ inputs.device == matrix.device && inputs.accept || '' }}
          START: ${{ inputs.device == matrix.device && inputs.start || '' }}
        run: |
          set -f # the inputs are words, never globs
          read -ra options <<<"$TARGETS"
          for token in ${ACCEPT//,/ }; do [[ $token == --accept ]] || options+=("--accept=$token"); done
          for build in ${START//,/ }; do [[ $build == --start ]] || options+=("--start=$build"); done
          exec tensorparity nightly --only gate --time "$TIME" --state state --out night "${options[@]}"
      # A red night's state matters most. An empty one is never saved, or it would hide a cache that failed to load.
      - uses: actions/cache/save@v4
        if: ${{ always() && hashFiles('state/gate-*.json') != '' }}
        with:
          path: state
          key: gate-${{ matrix.device }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ always() && hashFiles('state/gate-*.json') != '' }}
        with:
          name: state-${{ matrix.device }}
          path: state
          overwrite: true
      - name: Write the job summary
        if: ${{ always() && hashFiles('night/summary.md') != '' }}
        run: cat night/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate-${{ matrix.device }}
          path: night
          overwrite: true

  plan-hunt:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/cache/restore@v4
        with:
          path: state/hunt.sqlite
          key: hunt-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: hunt-
      - name: Draw the seed that all shards share
        run: mkdir -p state && shuf -i 0-999999999 -n 1 | tee state/seed
      - uses: actions/upload-artifact@v4
        with:
          name: hunt-state
          path: state
          overwrite: true

  hunt-shard:
    needs: plan-hunt
    runs-on: ${{ matrix.shard == 'gpu' && vars.GPU_RUNNER || 'ubuntu-latest' }}
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(format('["1/4", "2/4", "3/4", "4/4"{0}]', vars.GPU_RUNNER && ', "gpu"' || '')) }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@v5
        with:
          name: hunt-state
          path: state
      - run: python -m pip install .
      - name: Fuzz the newest builds
        env:
          TARGETS: ${{ matrix.shard == 'gpu' && env.GPU_TARGETS || env.CPU_TARGETS }}
          SHARD: ${{ matrix.shard != 'gpu' && matrix.shard || '' }}
        run: |
          read -ra options <<<"$TARGETS ${SHARD:+--shard=$SHARD}"
          exec tensorparity nightly --only hunt --time "$TIME" --seed "$(cat state/seed)" --state state --out night \
            "${options[@]}"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: part-${{ strategy.job-index }}
          path: night
          retention-days: 7
          overwrite: true

  hunt:
    needs: [plan-hunt, hunt-shard]
    if: ${{ !cancelled() && needs.plan-hunt.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@v5
        with:
          name: hunt-state
          path: state
      - uses: actions/download-artifact@v5
        with:
          pattern: part-*
          path: parts
      - run: python -m pip install .
      # Findings give status 1, and are only listed. A shard that was cut short has failed its own job.
      - name: Merge the shards
        run: |
          mapfile -t runs < <(find parts -name run.json | sort)
          tensorparity merge "${runs[@]}" --out run --history state/hunt.sqlite || [[ $? == 1 && -f run/summary.md ]]
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('run/summary.md') != '' }}
        run: cat run/summary.md >> "$GITHUB_STEP_SUMMARY"
      # The cache can be evicted, so the artifact has a copy of the history.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: hunt
          path: |
            run
            state/hunt.sqlite
          overwrite: true
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && hashFiles('run/run.json') != '' }}
        with:
          path: state/hunt.sqlite
          key: hunt-${{ github.run_id }}-${{ github.run_attempt }}

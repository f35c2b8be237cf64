# Tries the action of this repository: the same release of JAX on both sides, so the job must pass.
name: compare

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: ./
        with:
          framework: jax
          install: pip install jax==0.10.2
          base: ${{ github.sha }}
          time: 2m

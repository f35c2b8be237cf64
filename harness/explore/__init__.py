"""The search on one target. `explorer` takes each batch of programs through three stages: `draw`, `spell` and `run`."""

"""A run: `replay` stored cases, then `explore` and `triage` side by side, all in `jobs`."""

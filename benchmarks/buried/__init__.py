"""Real compiler bugs, each buried in ordinary layers: what `check` makes of them, and what torch's own tools do."""

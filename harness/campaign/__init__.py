"""A run: it replays stored cases, then explores and triages side by side, by giving tasks to jobs."""

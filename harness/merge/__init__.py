"""Join shards, or whole runs, into one run."""

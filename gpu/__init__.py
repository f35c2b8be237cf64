"""The run on a GPU machine, and its pack for one with no network."""

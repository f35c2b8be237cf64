"""Run a user's function once, and write down the framework's calls that it makes as plain statements."""

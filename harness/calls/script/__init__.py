"""The reproducer of a finding of `check`. It imports the user's modules, and nothing of ours."""

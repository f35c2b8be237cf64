"""What `tensorparity check` finds, and what it leaves alone. Run `python -m benchmarks.checked --help`."""

"""A case as a script that a person would write: a reproducer, or what `show` prints."""

"""Reduce a function that is its own reference to a few Python statements, and to a script that needs nothing else."""

"""What can be learnt by running a failing case again: reduced, with a switch, elsewhere, or as a script."""

"""Right functions that sum in another order or precision than their references. Any finding is a false alarm."""

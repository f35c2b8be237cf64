"""JAX's modes, one in each file."""

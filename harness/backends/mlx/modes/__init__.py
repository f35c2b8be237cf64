"""MLX's modes, one in each file."""

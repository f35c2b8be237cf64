"""PyTorch's modes, one in each file."""

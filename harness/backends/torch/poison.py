"""Source after which uninitialised tensors hold what no program expects."""

POISON = "torch.use_deterministic_algorithms(True, warn_only=True)  # torch.empty then gives NaN"

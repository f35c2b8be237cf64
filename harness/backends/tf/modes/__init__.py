"""TensorFlow's modes, one in each file."""

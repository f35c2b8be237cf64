"""A pre-norm transformer block in three frameworks. `block.some_mistake` is a port with that mistake."""

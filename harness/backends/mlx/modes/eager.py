"""`mlx:cpu:eager`: MLX builds a graph, and computes it one primitive at a time once a result is read."""

from harness.backends.mode import Effort, Mode


class Eager(Mode):
    effort = Effort(share=0.6, head_start=4.0, spellings=2, reduce_seconds=40.0, leaves_out=("drop", "complex128"))

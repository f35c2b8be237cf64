"""Kernels for `--replace`, written with a framework's own operations. Each is right, unless it is given a `bug`."""

from typing import NamedTuple


class Kernel(NamedTuple):
    function: str
    module: str
    name: str
    bug: str = ""

    def option(self) -> str:
        return f"--replace={self.function}={self.module}:{self.name}{f'.{self.bug}' if self.bug else ''}"


def _with_bugs(function: str, framework: str, name: str, bugs: str) -> list[Kernel]:
    return [Kernel(function, f"benchmarks.kernels.in_{framework}", name, bug) for bug in bugs.split()]


BUGGY = [
    *_with_bugs("torch.matmul", "torch", "matmul", "drops_last_tile grid_short_by_one adds_in_half"),
    *_with_bugs("torch.matmul", "torch", "matmul", "assumes_row_major leaves_empty_sum"),
    *_with_bugs("torch.bmm", "torch", "bmm", "assumes_dense_batches"),
    *_with_bugs("torch.index_add", "torch", "index_add", "loses_duplicates writes_its_input misreads_negative_dim"),
    *_with_bugs("torch.gather", "torch", "gather", "ignores_offset assumes_full_index"),
    *_with_bugs("torch.index_select", "torch", "index_select", "one_block_a_row backward_overwrites"),
    *_with_bugs("torch.scatter_reduce", "torch", "scatter_max", "starts_at_zero"),
    *_with_bugs("jnp.take", "jax", "take", "clamps_negative"),
    *_with_bugs("jax.ops.segment_sum", "jax", "segment_sum", "assumes_sorted"),
    *_with_bugs("tf.math.unsorted_segment_sum", "tf", "segment_sum", "sized_by_largest_id"),
    *_with_bugs("tf.matmul", "tf", "matmul", "narrows_float64"),
]
CORRECT = [
    *dict.fromkeys(kernel._replace(bug="") for kernel in BUGGY),
    Kernel("torch.index_add", "examples.triton_kernels", "index_add"),
    Kernel("jnp.matmul", "examples.pallas_kernels", "matmul"),
]

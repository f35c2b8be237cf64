"""The buried bugs, and what each needs beside a plain call."""

from collections.abc import Mapping
from typing import NamedTuple


class Bug(NamedTuple):
    name: str  # of its model
    target: str
    report: str = ""
    maker: str = ""  # if it is not the name with `_inputs`
    # What the plain test must do to meet it. `check` is not told.
    needs: str = ""  # "backward", "other sizes first" or "shared on a second call"
    environment: Mapping[str, str] = {}
    fullgraph: bool = False
    raises: bool = False  # the minifier must be told

    @property
    def framework(self) -> str:
        return self.target.partition(":")[0]

    @property
    def module(self) -> str:
        return f"benchmarks.buried.in_{self.framework}"

    @property
    def inputs(self) -> str:
        return self.maker or f"{self.name}_inputs"


_INDUCTOR, _AOT, _JIT, _XLA = "torch:cpu:inductor", "torch:cpu:aot", "jax:cpu:jit", "tf:cpu:xla"
_TORCH = "https://github.com/pytorch/pytorch/issues/"
_JAX = "https://github.com/jax-ml/jax/issues/"
_TF = "https://github.com/tensorflow/tensorflow/issues/"
_OPENXLA = "https://github.com/openxla/xla/issues/"
_TWO_DEVICES = {"JAX_NUM_CPU_DEVICES": "2"}

BUGS = (
    Bug("window_of_a_window", _JIT, f"{_JAX}40849"),
    Bug("shifted_history", _JIT, f"{_OPENXLA}49176"),
    Bug("point_energies", _JIT, f"{_JAX}39103"),
    Bug("sharded_window", _JIT, f"{_OPENXLA}49122", environment=_TWO_DEVICES),
    Bug("gram_with_bias", "tf:cpu:graph", f"{_TF}126661", environment={"TF_ENABLE_ONEDNN_OPTS": "1"}),
    Bug("weighted_selection", _XLA, f"{_TF}119382", "mask_inputs", "backward"),
    Bug("last_selected", _XLA, "", "mask_inputs"),
    Bug("segment_peaks", _XLA, f"{_TF}118375"),
    Bug("strided_marks", _XLA, f"{_TF}123067", "inputs"),
    Bug("two_counters", _AOT, f"{_TORCH}139789", needs="shared on a second call"),
    Bug("window_row", _AOT, f"{_TORCH}198095"),
    Bug("sensitivities", _AOT, f"{_TORCH}151196", raises=True),
    Bug("bucket_totals", _INDUCTOR, f"{_TORCH}185325", raises=True),
    Bug("ignored_bias", _INDUCTOR, f"{_TORCH}196596"),
    Bug("expert_sums", _INDUCTOR, f"{_TORCH}183986"),
    Bug("integer_product", _INDUCTOR, f"{_TORCH}191308"),
    Bug("patched_state", _INDUCTOR, f"{_TORCH}195451", "state_inputs"),
    Bug("delay_line", _INDUCTOR, f"{_TORCH}197829", "state_inputs"),
    Bug("copied_then_decayed", _INDUCTOR, f"{_TORCH}198131"),
    Bug("tiled_window", _INDUCTOR, f"{_TORCH}197431"),
    Bug("column_attention", _INDUCTOR, f"{_TORCH}196468", "inputs"),
    Bug("tempered_attention", _INDUCTOR, f"{_TORCH}191203", raises=True),
    Bug("first_padding", _INDUCTOR, f"{_TORCH}184893"),
    Bug("two_scans", _INDUCTOR, f"{_TORCH}153679", needs="backward", raises=True),
    Bug("counted_positions", _INDUCTOR, f"{_TORCH}189518", raises=True),
    Bug("mirrored_grid", _INDUCTOR, f"{_TORCH}190765", needs="other sizes first"),
    Bug("symmetrised", _INDUCTOR, f"{_TORCH}198033"),
    Bug("ticking_clock", _INDUCTOR, f"{_TORCH}197039", needs="backward"),
    Bug("span_mask", _INDUCTOR, f"{_TORCH}183259", raises=True, fullgraph=True),
    Bug("padded_products", _INDUCTOR, f"{_TORCH}196681"),
    Bug("reordered_beams", _INDUCTOR, f"{_TORCH}198031"),
    Bug("looped_scatter", _INDUCTOR, f"{_TORCH}191582", raises=True),
    Bug("wide_bias", _INDUCTOR, f"{_TORCH}195579"),
)
BY_NAME = {bug.name: bug for bug in BUGS}

"""The switches of torch.compile."""

from harness.backends.backend import Switch
from harness.backends.site import Target, keywords
from oracles.case import Settings


def _setting(config: str, name: str, value: object) -> Switch:
    module = f"torch.{config}.config"
    return Switch(
        f"{module}.{name} = {value!r}", f"import {module}\nrun = {module}.patch({{{name!r}: {value!r}}})(run)"
    )


_TRACING = {
    "view_replay": _setting("_functorch", "view_replay_for_aliased_outputs", False),
    "automatic_dynamic_shapes": _setting("_dynamo", "automatic_dynamic_shapes", False),
    "symbolic_floats": _setting("_dynamo", "specialize_float", True),
}
_INDUCTOR = {
    "remove_noop_ops": _setting("_inductor", "disabled_passes", "remove_noop_ops"),
    "reinplace_inplaceable_ops": _setting("_inductor", "disabled_passes", "reinplace_inplaceable_ops"),
    "constant_folding": _setting("_inductor", "joint_graph_constant_folding", False),
    "pattern_matcher": _setting("_inductor", "pattern_matcher", False),
    "fusion": _setting("_inductor", "max_fusion_size", 1),
    "wide_intermediates": _setting("_inductor", "emulate_precision_casts", True),
}
_INDUCTOR_ON_CPU = {"vectorization": _setting("_inductor", "cpp.simdlen", 1)}


def _without_recomputation(settings: Settings) -> Switch:
    backend = 'backend="aot_eager_default_partitioner"'
    call = f"torch.compile(program, {backend}, fullgraph=True{keywords(dynamic=settings.dynamic or None)})"
    return Switch(f"torch.compile(program, {backend})", f"run = {call}")


def switches_of(target: Target, settings: Settings) -> dict[str, Switch]:
    # A bug of tracing shows in `aot` too, and its cause is sought there.
    if target.mode == "inductor":
        return _INDUCTOR | (_INDUCTOR_ON_CPU if target.device == "cpu" else {})
    if target.mode == "triton":
        return _INDUCTOR
    return _TRACING | {"recomputation": _without_recomputation(settings)} if target.compiled else {}

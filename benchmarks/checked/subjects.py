"""What the benchmark checks, by name. Nothing here imports a framework."""

from typing import NamedTuple

# By kernel: each bug, and a public report of a bug of its kind.
_BUGS = {
    "experts:combine": {
        "first_tile_only": "https://github.com/facebookresearch/xformers/issues/785",
        "ignores_column_stride": "https://github.com/ByteDance-Seed/VeOmni/pull/958",
        "offset_in_32_bits": "https://github.com/databricks/megablocks/pull/185",
        "returns_float32": "https://github.com/skyzh/tiny-llm/pull/18",
    },
    "experts:permute": {
        "stores_whole_tile": "https://github.com/Dao-AILab/flash-attention/pull/2790",
        "leaves_empty_slots": "https://github.com/tgale96/grouped_gemm/issues/36",
        "backward_overwrites_duplicates": "https://github.com/pytorch/pytorch/issues/1631",
    },
    "sequences:write_cache": {
        "writes_padding_slot": "https://github.com/vllm-project/vllm/pull/33326",
        "padding_goes_to_last_slot": "https://github.com/sgl-project/sglang/issues/36880",
        "unmasked_width": "https://github.com/XPU-Forces/mojo_opset/pull/266",
    },
    "sequences:packed_cumsum": {
        "drops_carry": "https://github.com/facebookresearch/xformers/issues/785",
        "leaves_padding": "https://github.com/fla-org/flash-linear-attention/pull/892",
    },
    "losses:cross_entropy": {
        "ignores_row_stride": "https://github.com/NVIDIA/TransformerEngine/pull/2746",
        "scales_logits_in_place": "https://github.com/linkedin/Liger-Kernel/pull/1251",
        "backward_overwrites_logits": "https://github.com/unslothai/unsloth/issues/5002",
        "backward_counts_ignored": "https://github.com/PaddlePaddle/Paddle/pull/28622",
        "backward_misplaces_scale": "https://github.com/ServiceNow/Fast-LLM/issues/228",
        "backward_reads_first_gradient": "https://github.com/linkedin/Liger-Kernel/pull/1298",
        "backward_assumes_dense": "https://github.com/ROCm/TransformerEngine/pull/623",
    },
    "layers:rms_norm": {
        "squares_in_half": "https://github.com/pytorch/pytorch/pull/133085",
        "reads_past_weight": "https://github.com/thunlp/TritonBench/issues/12",
        "backward_assumes_contiguous": "https://github.com/pytorch/pytorch/issues/194719",
        "backward_needs_power_of_two": "https://github.com/ELS-RD/kernl/issues/73",
    },
    "layers:add_bias": {"hides_write": "https://github.com/linkedin/Liger-Kernel/issues/272"},
    "attention:attend": {
        "counts_padding_keys": "https://github.com/zml/zml/pull/563",
        "reads_past_values": "https://github.com/vllm-project/vllm/pull/47305",
    },
    "attention:rope": {
        "keeps_stale_angles": "https://github.com/huggingface/transformers/pull/27033",
        "angles_in_half": "https://github.com/huggingface/transformers/issues/25681",
    },
    "in_jax:gated_projection": {
        "unmasked_last_tile": "https://github.com/triton-lang/triton/issues/630",
        "whole_tiles_only": "https://github.com/jax-ml/jax/issues/27224",
    },
    "in_jax:mean_pool": {"adds_in_half": "https://github.com/tenstorrent/tt-metal/pull/53386"},
    "in_tf:bag_mean": {
        "backward_overwrites_duplicates": "https://github.com/apache/mxnet/issues/9172",
        "divides_empty_bag": "https://github.com/pytorch/pytorch/issues/11739",
    },
}
_RIGHT = ("in_torch:split_matmul", "in_torch:online_attention", "in_jax:welford_norm", "in_tf:scrambled_scatter")
_REAL = {
    "liger": ("rms_norm", "layer_norm", "softmax", "kl_divergence"),
    "gems": ("moe_sum", "skip_layer_norm", "write_cache"),
    "linear_attention": ("hgrn", "gated_attention", "chunk_cumsum"),
    "pallas": ("softmax", "layer_norm", "rms_norm", "attention"),
}
# By module: the compiler, and the models.
_MODELS = {
    "torch": ("torch:cpu:inductor", ("gpt2", "llama", "mixtral", "bert", "vit", "resnet")),
    "flax": ("jax:cpu:jit", ("mamba", "lstm", "resnet")),
    "keras": ("tf:cpu:xla", ("convnext", "efficientnet")),
}
# For each dtype, a forward pass and then three sets of data forward and backward.
_MODEL_OPTIONS = ("--dtype=float32", "--dtype=bfloat16", "--programs=8")


class Subject(NamedTuple):
    name: str
    function: str
    reference: str  # empty if the function is its own
    inputs: str
    wrong: bool | None  # None for another project's code, whose findings have to be read
    options: tuple[str, ...] = ()
    report: str = ""


def _subject(folder: str, kernel: str, wrong: bool | None = False) -> Subject:
    path = f"{__package__}.{folder}.{kernel}"
    return Subject(kernel.partition(":")[2], path, f"{path}_reference", f"{path}_inputs", wrong)


def _with_bug(right: Subject, bug: str, report: str = "") -> Subject:
    return right._replace(name=f"{right.name}.{bug}", function=f"{right.function}.{bug}", wrong=True, report=report)


def mended() -> list[Subject]:
    return [_subject("planted", kernel) for kernel in _BUGS]


def planted() -> list[Subject]:
    return [_with_bug(_subject("planted", kernel), *bug) for kernel, bugs in _BUGS.items() for bug in bugs.items()]


def right() -> list[Subject]:
    dtypes = tuple(f"--dtype={dtype}" for dtype in ("float16", "bfloat16", "float32", "float64"))
    return [_subject("right", kernel)._replace(options=dtypes) for kernel in _RIGHT]


def ports() -> list[Subject]:
    folder, subjects = f"{__package__}.ports", []
    original, inputs = f"{folder}.in_torch:block", f"{folder}.weights:block_inputs"
    for name in ("jax", "tf"):
        port = Subject(name, f"{folder}.in_{name}:block", original, inputs, False, ("--dtype=float32",))
        subjects += [port, *(_with_bug(port, bug) for bug in ("other_gelu", "other_epsilon", "transposed_weight"))]
    return subjects


def real() -> list[Subject]:
    return [
        _subject("real", f"{project}:{name}", None)._replace(name=f"{project}.{name}")
        for project, names in _REAL.items()
        for name in names
    ]


def models() -> list[Subject]:
    return [
        _subject("models", f"in_{library}:{name}", None)._replace(
            name=f"{library}.{name}", reference="", options=(f"--target={target}", *_MODEL_OPTIONS)
        )
        for library, (target, names) in _MODELS.items()
        for name in names
    ]


def on_device(subject: Subject, device: str) -> Subject:
    """Its own target on that device, or else the modes that `check` would choose."""
    options = [option.replace(":cpu:", f":{device}:") for option in subject.options]
    if subject.reference:
        in_jax = "in_jax" in subject.function or "pallas" in subject.function
        options += [f"--target=*:{device}:{mode}" for mode in ("eager", "jit")[: 1 + in_jax]]
    return subject._replace(options=tuple(options))

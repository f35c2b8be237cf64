"""Spellings of deliberate mistakes. Eager mode refuses each, so a compiler that returns a result has lost a check."""

from collections.abc import Mapping

from harness.backends.mlx.table import SPELLINGS as MLX
from harness.backends.site import Code, Options, Site, Spellings
from harness.backends.spellers.tables import JAX, TF, TORCH
from oracles.ops.misuse import Mistake, Misuse

# By mistake and spelling. A template that assigns is a statement.
_Attempts = Mapping[Mistake, Mapping[str, str]]

_LINEAR = "torch.nn.functional.linear"
_PLACES = "torch.zeros_like({x}, dtype=torch.int64)"  # an index for each element of x
_ROWS = f"{_PLACES}[:, 0]"
_TORCH: _Attempts = {
    "read": {"plain": "{x}[{y}]", "index_select": "{x}.index_select(0, {y})"},
    "write": {"plain": "{x}.index_put(({y},), {x}[0])"},
    "matmul": {
        "plain": "{x} @ {y}",
        "addmm": "torch.addmm({x}[:, :1], {x}, {y})",
        "bmm": "torch.bmm({x}[None], {y}[None])",
        "mv": "torch.mv({x}, {y}[:, 0])",
        "dot": "torch.dot({x}[0], {y}[:, 0])",
        "linear": f"{_LINEAR}({{x}}, {{y}}.mT)",
    },
    "broadcast": {
        "plain": "{x} + {y}",
        "cat": "torch.cat([{x}, {y}], 1)",
        "stack": "torch.stack([{x}, {y}])",
        "where": "torch.where({x} == 0, {x}, {y})",
        "index_add": f"{{x}}.index_add(0, {_ROWS}, {{y}})",
        "index_copy": f"{{x}}.index_copy(0, {_ROWS}, {{y}})",
        "index_put": "{x}.index_put(({y} == 0,), {x}[0, 0])",
        "baddbmm": "torch.baddbmm({x}[:1, :1], {x}[:, None], {y}[..., None])",
    },
    "lanes": {"plain": "torch.vmap(torch.add)({x}, {y})"},
    "enlarge": {
        "copy": "{x}.clone().copy_({y})",
        "add": "{x}.clone().add_({y})",
        "masked_fill": "{x}.clone().masked_fill_({y} == 0, 1)",
        "expand": "{y}.expand_as({x})",
        "index_put": f"{{x}}.index_put(({_ROWS},), {{y}})",
        "index_add": f"{{x}}.index_add(0, {_ROWS}, {{y}})",
        "slice_scatter": "torch.slice_scatter({x}, {y})",
        "addmm": "torch.addmm({y}, {x}[:, :1], {x}[:1])",
        "baddbmm": "torch.baddbmm({y}, {x}[None, :, :1], {x}[None, :1])",
    },
    "dtypes": {
        "plain": "{x} @ {y}.mT",
        "addmm": "torch.addmm({y}[:, :1], {x}, {x}.mT)",
        "bmm": "torch.bmm({x}[:, None], {y}[..., None])",
        "mv": "torch.mv({x}, {y}[0])",
        "dot": "torch.dot({x}[0], {y}[0])",
        "linear": f"{_LINEAR}({{x}}, {{y}})",
        "index_add": f"{{x}}.index_add(0, {_ROWS}, {{y}})",
        "index_copy": f"{{x}}.index_copy(0, {_ROWS}, {{y}})",
        "index_put": f"{{x}}.index_put(({_ROWS},), {{y}})",
        "scatter": f"{{x}}.scatter(0, {_PLACES}, {{y}})",
        "scatter_add": f"{{x}}.scatter_add(0, {_PLACES}, {{y}})",
        "masked_scatter": "{x}.masked_scatter({y} == 0, {y})",
    },
    "index": {
        "plain": "{x}[{y} * 0]",
        "gather": "{x}.gather(0, {y} * 0)",
        "index_select": "{x}.index_select(0, {y}[0] * 0)",
        "embedding": "torch.nn.functional.embedding({y} * 0, {x})",
        "scatter": "{x}.scatter(0, {y} * 0, {x})",
        "index_add": "{x}.index_add(0, {y}[:, 0] * 0, {x})",
        "where": "torch.where({y}, {x}, {x})",
        "masked_fill": "{x}.masked_fill({y}, 1)",
    },
    "axis": {
        "plain": "{x}.sum(2)",
        "twice": "{x}.sum((0, -2))",
        "cumsum": "{x}.cumsum(-3)",
        "argmax": "{x}.argmax(2)",
        "sort": "{x}.sort(-3).values",
        "flip": "{x}.flip(0, -2)",
        "permute": "{x}.permute(0, 0)",
        "cat": "torch.cat([{x}, {y}], 2)",
        "gather": f"{{x}}.gather(-3, {_PLACES})",
        "index_select": f"{{x}}.index_select(2, {_ROWS})",
    },
    "beyond": {
        "plain": "{x}.reshape({x}.numel() + 1)",
        "select": "{x}[{x}.shape[0]]",
        "narrow": "{x}.narrow(0, 1, {x}.shape[0])",
        "topk": "{x}.topk({x}.shape[1] + 1).values",
        "unfold": "{x}.unfold(0, {x}.shape[0] + 1, 1)",
        "gather": f"{{x}}.gather(0, {_PLACES}.repeat(1, 2))",
        "scatter": f"{{x}}.scatter(0, {_PLACES}.repeat(2, 1), {{y}})",
        "amax": "{x}[:0].amax(0)",
        "argmax": "{x}[:0].argmax(0)",
    },
}
_IN_OTHERS: _Attempts = {
    "assign": {"plain": "{x}[0] = {y}[0]"},
    "matmul": {"plain": "{x} @ {y}"},
    "broadcast": {"plain": "{x} + {y}"},
}
_TF: _Attempts = {
    **_IN_OTHERS,
    "read": {"plain": "tf.gather({x}, {y})"},
    "write": {"plain": "tf.tensor_scatter_nd_update({x}, {y}[:, None], tf.gather({x}, {y} * 0))"},
    "lanes": {"plain": "tf.map_fn(lambda lane: lane[0] + lane[1], ({x}, {y}), fn_output_signature={x}.dtype)"},
    "enlarge": {
        "expand": "tf.broadcast_to({y}, tf.shape({x}))",
        "scatter": "tf.tensor_scatter_nd_add({x}, tf.range(tf.shape({x})[0])[:, None], {y})",
    },
    "dtypes": {"plain": "{x} + {y}", "cat": "tf.concat([{x}, {y}], 0)"},
    "index": {"plain": "tf.gather({x}, {y} * 0)"},
    "axis": {
        "plain": "tf.reduce_sum({x}, 2)",
        "twice": "tf.reduce_sum({x}, [0, -2])",
        "cumsum": "tf.cumsum({x}, -3)",
        "flip": "tf.reverse({x}, [0, -2])",
        "permute": "tf.transpose({x}, [0, 0])",
    },
    "beyond": {
        "plain": "tf.reshape({x}, [tf.size({x}) + 1])",
        "narrow": "tf.slice({x}, [1, 0], tf.shape({x}))",
        "topk": "tf.math.top_k({x}, tf.shape({x})[1] + 1).values",
        "argmax": "tf.argmax({x}[:0], 0)",
    },
}
_JAX: _Attempts = {
    **_IN_OTHERS,
    "lanes": {"plain": "jax.vmap(jnp.add)({x}, {y})"},
    "enlarge": {
        "copy": "{x}.at[:].set({y})",
        "expand": "jnp.broadcast_to({y}, {x}.shape)",
        "slice_scatter": "lax.dynamic_update_slice({x}, {y}, (0, 0))",
    },
    "dtypes": {"plain": "lax.add({x}, {y})", "cat": "lax.concatenate([{x}, {y}], 0)"},
    "index": {"plain": "{x}[{y} * 0]", "gather": "jnp.take_along_axis({x}, {y} * 0, 0)"},
    "axis": {"plain": "{x}.sum(2)", "twice": "{x}.sum((0, -2))", "permute": "{x}.transpose(0, 0)"},
    "beyond": {
        "plain": "{x}.reshape({x}.size + 1)",
        "topk": "lax.top_k({x}, {x}.shape[1] + 1)[0]",
        "amax": "{x}[:0].max(0)",
    },
}
_MLX: _Attempts = {
    **_IN_OTHERS,
    "lanes": {"plain": "mx.vmap(mx.add)({x}, {y})"},
    "enlarge": {"expand": "mx.broadcast_to({y}, {x}.shape)", "add": "{x}.at[:].add({y})"},
    "index": {"plain": "{x}[{y} * 0]", "gather": "mx.take_along_axis({x}, {y} * 0, 0)"},
    "axis": {"plain": "{x}.sum(2)", "twice": "{x}.sum((0, -2))", "permute": "{x}.transpose(0, 0)"},
    "beyond": {"plain": "{x}.reshape({x}.size + 1)", "topk": "mx.topk({x}, {x}.shape[1] + 1)"},
}


def _register(spellings: Spellings, attempts: _Attempts) -> None:
    @spellings.of(Misuse, " ".join(dict.fromkeys(name for each in attempts.values() for name in each)))
    def misuse(site: Site, op: Misuse) -> Options:
        x, y = site.args
        for name, template in attempts.get(op.mistake, {}).items():
            text = template.format(x=x, y=y)
            yield name, Code(x.text, (text,)) if " = " in text else text


_register(TORCH, _TORCH)
_register(TF, _TF)
_register(JAX, _JAX)
_register(MLX, _MLX)

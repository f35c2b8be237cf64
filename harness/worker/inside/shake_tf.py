"""A TensorFlow graph, evaluated one operation at a time in float64, with each shaken. It uses private names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute

from .noise import FORMATS, Noise, Role, Wide, widened

_NAMES: dict[Role, str] = {
    "moves": """
        Identity IdentityN StopGradient PreventGradient EnsureShape Reshape Transpose BroadcastTo Squeeze ExpandDims
        StridedSlice StridedSliceGrad GatherV2 GatherNd ResourceGather ReadVariableOp TensorScatterUpdate ConcatV2 Pack
        Unpack Split SplitV Tile Pad PadV2 MirrorPad ReverseV2 Roll Select SelectV2 Fill ZerosLike OnesLike OneHot
        MatrixBandPart Neg Abs Sign Relu Relu6 ReluGrad Maximum Minimum Max Min MaxPool Floor Ceil Round Equal NotEqual
        Less LessEqual Greater GreaterEqual IsNan IsFinite Slice Shape Size
    """,
    "orders": "ArgMax ArgMin TopKV2",
    "scatters": "UnsortedSegmentSum SegmentSum ScatterNd TensorScatterAdd",
    "casts": "Cast",
    "rounds": "Add AddV2 BiasAdd Sub Mul RealDiv DivNoNan Pow Square SquaredDifference Sqrt Rsqrt Exp Sigmoid",
    "saturates": "Tanh Erf Erfc Expm1 Log1p Log Sin Cos Softplus Elu Selu LogSoftmax",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


def wide_of(x: Any) -> Wide:
    return widened(x.numpy() if x.dtype.name in FORMATS else x, x.dtype.name)


def _wide_dtype(dtype: Any) -> Any:
    return tf.complex128 if dtype.is_complex else tf.float64 if dtype.is_floating else dtype


def _attribute(value: Any, wide: bool) -> Any:
    if isinstance(value, list):
        return [_attribute(each, wide) for each in value]
    if isinstance(value, tf.DType):
        return (_wide_dtype(value) if wide else value).as_datatype_enum
    return tf.TensorShape(value) if type(value).__name__ == "TensorShapeProto" else value


def _executed(operation: Any, arrays: list[Any], wide: bool) -> list[Any]:
    inputs = [
        np.asarray(array).astype((_wide_dtype(x.dtype) if wide else x.dtype).as_numpy_dtype)
        if x.dtype.name in FORMATS
        else array
        for array, x in zip(arrays, operation.inputs)
    ]
    names = [each.name for each in operation.op_def.attr]
    attributes = tuple(part for name in names for part in (name, _attribute(operation.get_attr(name), wide)))
    tensors = list(map(tf.convert_to_tensor, inputs))
    results = execute.execute(operation.type.encode(), len(operation.outputs), tensors, attributes, context.context())
    return [wide_of(x).array for x in results or ()]


def _computed(operation: Any, arrays: list[Any]) -> list[Any]:
    if operation.type == "Bitcast" or any(x.dtype == tf.resource for x in operation.inputs):
        return _executed(operation, arrays, wide=False)
    try:
        return _executed(operation, arrays, wide=True)
    except tf.errors.OpError:  # it has no kernel for float64
        return _executed(operation, arrays, wide=False)


def evaluate(traced: Any, arguments: Sequence[Wide], noise: Noise) -> list[Wide]:
    if any(each.type == "func" for operation in traced.graph.get_operations() for each in operation.op_def.attr):
        raise NotImplementedError("control flow")
    values = {x.name: value for x, value in zip(traced.inputs, arguments)}
    for operation in traced.graph.get_operations():
        if operation.type == "Const":
            (x,) = operation.outputs
            values[x.name] = wide_of(tf.constant(tf.make_ndarray(operation.get_attr("value")), x.dtype))
        elif operation.type not in ("Placeholder", "NoOp"):
            results = noise.operate(
                _ROLES.get(operation.type, "sums"),
                lambda arrays, operation=operation: _computed(operation, arrays),  # type: ignore[misc]
                [values[x.name] for x in operation.inputs],
                [x.dtype.name for x in operation.outputs],
                next((x.shape.num_elements() or 1 for x in operation.outputs), 1),
            )
            values.update((x.name, result) for x, result in zip(operation.outputs, results))
    return [values[x.name] for x in traced.outputs]

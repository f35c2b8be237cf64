"""The operations of the program language, one module a family. Every class that names its `op` is one."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Annotated, Any

from pydantic import Field

from oracles.ops import attention, gather, glue, layout, loops, matmul, misuse, order, transform, update  # noqa: F401
from oracles.ops.base import Op


def _descendants(kind: type[Op]) -> Iterator[type[Op]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


_NAMED = {
    kind.model_fields["op"].default: kind for kind in _descendants(Op) if not kind.model_fields["op"].is_required()
}
OPERATIONS: dict[str, type[Op]] = dict(sorted(_NAMED.items(), key=lambda item: item[1].__module__))

# Code handles any operation, and only parsing needs the closed list.
_ANY_OPERATION: Any = reduce(operator.or_, OPERATIONS.values())
PARSED_STEP = {"Step": Annotated[_ANY_OPERATION, Field(discriminator="op")]}
transform.Body.model_rebuild(_types_namespace=PARSED_STEP)
for _kind in OPERATIONS.values():
    _kind.model_rebuild(_types_namespace=PARSED_STEP)

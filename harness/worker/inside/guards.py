"""Wrappers for each call of a function that stands in for one of PyTorch's.

A program and its reproducer both get them as text. What only a wrapper can see, it adds to `notes`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from .memory import far, fenced, fenced_before, framed, frames, new_tensors, poison_new_memory, span, stray_writes

notes: set[str] = set()


def moved(x: Any, place: Callable[[Any], Any]) -> Any:
    """With the same strides, even where its elements overlap."""
    flat = place(x.as_strided((span(x) // x.element_size(),), (1,)))
    return flat.as_strided(x.shape, x.stride())


def placing(function: Any, in_place: bool, argument: Callable[[Any], Any], allocation: Any = None) -> Any:
    def placed(x: Any) -> Any:
        if isinstance(x, list):
            return list(map(placed, x))
        return argument(x) if type(x) is torch.Tensor and x.numel() else x

    def call(*args: Any, **named: Any) -> Any:
        given, by_name = placed(list(args)), {name: placed(x) for name, x in named.items()}
        turns = iter([allocation] * 16)  # a loop in Python may allocate for each of a thousand tiles
        with new_tensors(lambda x: next(turns, lambda x: x)(x)) if allocation else contextlib.nullcontext():
            result = function(*given, **by_name)
        return args[0].copy_(given[0]) if in_place else result

    return call


def in_frames(function: Any, in_place: bool) -> Any:
    def call(*args: Any, **named: Any) -> Any:
        frames.clear()
        arguments = []

        def argument(x: Any) -> Any:
            arguments.append(moved(x, framed))
            return arguments[-1]

        result = placing(function, in_place, argument, framed)(*args, **named)
        for x, where in stray_writes():
            is_given = any(x.data_ptr() == each.data_ptr() for each in arguments)
            notes.add(f"writes {where} of {'an argument' if is_given else 'a tensor that it allocates'}")
        return result

    return call


def before_fences(function: Any, in_place: bool) -> Any:
    return placing(function, in_place, lambda x: moved(x, fenced), fenced)


def after_fences(function: Any, in_place: bool) -> Any:
    return placing(function, in_place, lambda x: moved(x, fenced_before), fenced_before)


def with_far_rows(function: Any, in_place: bool) -> Any:
    poison_new_memory(False)  # a copy with such strides would fill gigabytes
    return placing(function, in_place, lambda x: far(x) if x.ndim > 1 and 2 < len(x) <= 1024 else x)


def telling_autograd(function: Any, in_place: bool) -> Any:
    def call(x: Any, *args: Any, **named: Any) -> Any:
        version, before = x._version, x.clone()
        result = function(x, *args, **named)
        if x._version == version and not torch.isclose(x, before, rtol=0, atol=0, equal_nan=True).all():
            notes.add("writes in place without telling autograd")
        return result

    return call if in_place else function

"""The same values of a PyTorch tensor, laid out in memory so that a kernel's addressing goes wrong if it can.

A reproducer gets the text of the functions that it needs.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

JUNK = 0x7FEDBEEF  # NaN in float32
MARGIN = 2**16  # bytes
frames: list[tuple[Any, Any]] = []  # each framed tensor, and the bytes that it lies in


def transposed(x: Any) -> Any:
    return x.mT.contiguous().mT


def permuted(x: Any) -> Any:
    return x.transpose(-3, -2).contiguous().transpose(-3, -2)


def stepped(x: Any) -> Any:
    return torch.stack([x, torch.zeros_like(x)], -1)[..., 0]


def strided(x: Any) -> Any:
    return stepped(x.mT).mT if x.ndim > 1 else stepped(x)


def padded(x: Any) -> Any:
    return torch.cat([x, torch.zeros_like(x[..., :3])], -1)[..., : x.shape[-1]]


def offset(x: Any) -> Any:
    return torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)


def pages(size: int) -> mmap.mmap:
    """Zeros that take no memory until they are written."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # MAP_NORESERVE
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memory


def far(x: Any) -> Any:
    """Half of its rows lie past element 2**31. An offset that wraps lands in the space before the first."""
    stride = (2**31 // max(2, len(x) // 2) + x[0].numel()) // 64 * 64 + 64
    size = 2**31 + stride * len(x)
    flat = x.new_empty(size) if x.is_cuda else torch.frombuffer(pages(size * x.element_size()), dtype=x.dtype)
    return flat.as_strided(x.shape, (stride, *x[0].contiguous().stride()), 2**31).copy_(x)


def span(x: Any) -> int:
    """The bytes from its first element to the end of its last."""
    return int(1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))) * int(x.element_size())


def fenced(x: Any, at_start: bool = False) -> Any:
    """It ends, or starts, at a page that may not be touched. On a GPU that is the edge of its own allocation."""
    if x.is_cuda:
        block = torch.empty(-(-span(x) // 2**25) * 2**25, dtype=torch.uint8, device=x.device)
        flat = block[: span(x)] if at_start else block[-span(x) :]
        return flat.view(x.dtype).as_strided(x.shape, x.stride()).copy_(x)
    size = -(-span(x) // MARGIN) * MARGIN
    memory = pages(MARGIN + size + MARGIN)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for fence in (address, address + MARGIN + size):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(MARGIN), 0)
    start = MARGIN if at_start else MARGIN + size - span(x)
    flat = torch.frombuffer(memoryview(memory)[start : start + span(x)], dtype=x.dtype)
    return flat.as_strided(x.shape, x.stride()).copy_(x)


def fenced_before(x: Any) -> Any:
    return fenced(x, at_start=True)


def framed(x: Any) -> Any:
    """Known bytes lie before and after it."""
    frame = torch.full(((2 * MARGIN + span(x)) // 4 + 1,), JUNK, dtype=torch.int32, device=x.device).view(torch.uint8)
    inner = frame[MARGIN : MARGIN + span(x)]
    if not x.is_cuda:  # with a storage of its own, so that its offset is 0 as before
        inner = torch.from_numpy(inner.numpy())
    frames.append((inner.view(x.dtype).as_strided(x.shape, x.stride()).copy_(x).detach(), frame))
    return frames[-1][0]


def stray_writes() -> Iterator[tuple[Any, str]]:
    """Each framed tensor whose frame has been written, and on which side."""
    for x, frame in frames:
        changed = frame != torch.full_like(frame.view(torch.int32), JUNK).view(torch.uint8)
        if changed[:MARGIN].any():
            yield x, "before the start"
        if changed[MARGIN + span(x) :].any():
            yield x, "past the end"


@contextlib.contextmanager
def new_tensors(place: Callable[[Any], Any]) -> Iterator[None]:
    """Meanwhile, what is allocated for a kernel to write is placed too."""
    placing = False

    def placed(allocate: Any, name: str) -> Any:
        def allocated(*args: Any, **named: Any) -> Any:
            nonlocal placing
            x = allocate(*args, **named)
            if placing or type(x) is not torch.Tensor or not x.numel() or x.requires_grad or x.is_meta:
                return x
            if "empty" in name and x.is_cuda and x.is_floating_point():
                x.fill_(torch.nan)
            placing = True
            try:
                return place(x).detach()
            finally:
                placing = False

        return allocated

    functions = ("empty", "empty_like", "empty_strided", "zeros", "zeros_like", "full", "full_like")
    methods = ("new_empty", "new_zeros", "new_full", "clone")
    with contextlib.ExitStack() as stack:
        for owner, names in ((torch, functions), (torch.Tensor, methods)):
            for name in names:
                stack.enter_context(mock.patch.object(owner, name, placed(getattr(owner, name), name)))
        yield


def poison_new_memory(on: bool = True) -> None:
    """torch's CPU allocator then fills it with 0x7fedbeef. Left alone it often holds zeros, which may be right."""
    with contextlib.suppress(ValueError):
        ctypes.c_bool.in_dll(ctypes.CDLL(torch._C.__file__), "FLAGS_caffe2_cpu_allocator_do_junk_fill").value = on

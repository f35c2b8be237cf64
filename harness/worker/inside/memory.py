"""The same values of a PyTorch tensor, laid out in memory so that a kernel's addressing goes wrong if it can.

A reproducer gets the text of the functions that it needs.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import types
import weakref
from collections.abc import Callable, Collection, Iterator
from typing import Any
from unittest import mock

import torch

JUNK = 0x7FEDBEEF  # NaN in float32
MARGIN = 2**16  # bytes
CARD_PAGE = 2**21  # bytes
frames: list[tuple[Any, Any]] = []  # each framed tensor, and the bytes that it lies in
card_copies: dict[Any, Any] = {}  # of storages


def to_card(x: Any) -> Any:
    """Unlike `x.cuda()`, it keeps any strides, and shares memory with what `x` did."""
    storage = card_copies.setdefault(x.untyped_storage(), x.untyped_storage().cuda())
    return x.new_empty(0, device="cuda").set_(storage, x.storage_offset(), x.shape, x.stride())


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


def on_card(address: int, size: int, owner: Any) -> Any:
    """These bytes as a tensor with a storage of its own, which keeps `owner` alive."""
    layout = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 2}
    return torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=layout, owner=owner), device="cuda")


def card_pages(count: int, mapped: Collection[int]) -> Any:
    """The address of `count` pages, of which only those in `mapped` may be touched. They last as long as it does.

    The driver is asked, since whatever torch allocates may have neighbours.
    """
    driver, wide, card = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64, torch.cuda.current_device()
    address, handle, page, zero = wide(), wide(), wide(CARD_PAGE), wide(0)
    pinned = (ctypes.c_int * 8)(1, 0, 1, card)  # a CUmemAllocationProp
    writable = (ctypes.c_int * 3)(1, card, 3)  # a CUmemAccessDesc
    if len(mapped) > 1024 or driver.cuMemAddressReserve(ctypes.byref(address), wide(count * CARD_PAGE), *[zero] * 3):
        raise OSError("too much of the card")

    def release(first: int) -> None:
        driver.cuCtxSynchronize()
        for number in mapped:
            driver.cuMemUnmap(wide(first + number * CARD_PAGE), page)
        driver.cuMemAddressFree(wide(first), wide(count * CARD_PAGE))

    weakref.finalize(address, release, address.value)
    for number in mapped:
        start = wide(address.value + number * CARD_PAGE)
        if driver.cuMemCreate(ctypes.byref(handle), page, pinned, zero):
            raise OSError("the card is full")
        driver.cuMemMap(start, page, zero, handle, zero)
        driver.cuMemRelease(handle)
        driver.cuMemSetAccess(start, page, writable, wide(1))
    return address


def rows_on_card(size: int, rows: range, length: int) -> Any:
    """Bytes that take memory only at their start, and for `length` from each of `rows`."""
    used = {number for row in rows for number in range(row // CARD_PAGE, (row + length) // CARD_PAGE + 1)}
    address = card_pages(size // CARD_PAGE + 1, {0, *used})
    return on_card(address.value, size, address)


def far(x: Any) -> Any:
    """Half of its rows lie past element 2**31. An offset that wraps lands in the space before the first."""
    stride, item = (2**31 // max(2, len(x) // 2) + x[0].numel()) // 64 * 64 + 64, x.element_size()
    rows = range(2**31 * item, (2**31 + stride * len(x)) * item, stride * item)
    flat = (
        rows_on_card(rows.stop, rows, x[0].nbytes) if x.is_cuda else torch.frombuffer(pages(rows.stop), dtype=x.dtype)
    )
    return flat.view(x.dtype).as_strided(x.shape, (stride, *x[0].contiguous().stride()), 2**31).copy_(x)


def span(x: Any) -> int:
    """The bytes from its first element to the end of its last."""
    return int(1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))) * int(x.element_size())


def fenced_on_card(length: int, at_start: bool) -> Any:
    count = -(-length // CARD_PAGE)
    address = card_pages(count + 2, range(1, count + 1))
    return on_card(address.value + CARD_PAGE + (0 if at_start else count * CARD_PAGE - length), length, address)


def fenced_on_host(length: int, at_start: bool) -> Any:
    size = -(-length // MARGIN) * MARGIN
    memory = pages(MARGIN + size + MARGIN)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for fence in (address, address + MARGIN + size):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(MARGIN), 0)
    start = MARGIN if at_start else MARGIN + size - length
    return torch.frombuffer(memoryview(memory)[start : start + length], dtype=torch.uint8)


def fenced(x: Any, at_start: bool = False) -> Any:
    """It ends, or starts, at a page that may not be touched."""
    flat = fenced_on_card(span(x), at_start) if x.is_cuda else fenced_on_host(span(x), at_start)
    return flat.view(x.dtype).as_strided(x.shape, x.stride()).copy_(x)


def fenced_before(x: Any) -> Any:
    return fenced(x, at_start=True)


def framed(x: Any) -> Any:
    """Known bytes lie before and after it."""
    frame = torch.full(((2 * MARGIN + span(x)) // 4 + 1,), JUNK, dtype=torch.int32, device=x.device).view(torch.uint8)
    inner = frame[MARGIN : MARGIN + span(x)]
    # With a storage of its own, so that its offset is 0 as before.
    inner = on_card(inner.data_ptr(), span(x), frame) if x.is_cuda else torch.from_numpy(inner.numpy())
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

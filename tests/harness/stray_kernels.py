"""Stand-ins for `index_add` that address memory as a compiled kernel does, through pointers."""

import ctypes

import torch


def _poke(address):
    ctypes.memset(address, 0x55, 4)


def _peek(address):
    return ctypes.c_float.from_address(address).value


def writes_past_its_output(x, dim, index, source):
    out = torch.empty_like(x).copy_(x.index_add(dim, index, source))
    _poke(out.data_ptr() + out.nbytes)
    return out


def writes_before_its_source(x, dim, index, source):
    _poke(source.data_ptr() - 4)
    return x.index_add(dim, index, source)


def reads_past_its_source(x, dim, index, source):
    _peek(source.data_ptr() + source.nbytes)
    return x.index_add(dim, index, source)


def reads_before_its_source(x, dim, index, source):
    _peek(source.data_ptr() - 4)
    return x.index_add(dim, index, source)


def _by_rows(x, dim, index, source, offset_type):
    starts = (offset_type(row * x.stride(0)).value for row in range(len(x)))
    rows = [[_peek(x.data_ptr() + 4 * (start + column)) for column in range(x.shape[1])] for start in starts]
    return torch.tensor(rows).index_add(dim, index, source.detach())


def has_narrow_offsets(*args):
    return _by_rows(*args, ctypes.c_int32)


def has_wide_offsets(*args):
    return _by_rows(*args, ctypes.c_int64)


def refuses_far_rows(x, dim, index, source):
    assert x.stride(0) < 2**20, "offsets have 32 bits"
    return has_narrow_offsets(x, dim, index, source)


def writes_unseen(x, dim, index, source):
    x.data.index_add_(dim, index, source)


def writes_and_tells(x, dim, index, source):
    writes_unseen(x, dim, index, source)
    torch.autograd.graph.increment_version(x)

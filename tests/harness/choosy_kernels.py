"""Stand-ins for torch.index_add that take only some of what it does."""

import torch


def for_bytes(x, dim, index, source):
    if x.dtype != torch.int8:
        raise NotImplementedError("int8 only")
    return torch.index_add(x, dim, index, source)


def for_nothing_to_add(x, dim, index, source):
    if source.numel():
        raise NotImplementedError("not written yet")
    return x.clone()


def negates_booleans(x, dim, index, source):
    result = torch.index_add(x, dim, index, source)
    return result.logical_not() if result.dtype == torch.bool else result

"""Source that runs a program on DTensors: with every rank simulated in a worker, and on real ones in a reproducer."""

import math
import re

from oracles.tensor_type import Shape

IMPORTS = (
    "import torch.distributed as dist",
    "from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, init_device_mesh",
    "from torch.distributed.tensor.experimental import implicit_replication",
)
# It has no sharding strategy for these, no sizes that depend on data, and no rules for torch.func.
LACKS = re.compile(
    r"scatter_reduce|index_reduce|masked_select|masked_scatter|_foreach_copy|unfold|as_strided|out=|"
    r"embedding_bag|scaled_dot_product|searchsorted|torch\.(func|vmap)"
)
LEFT_OUT = ("vmap", "derivative", "second_derivative", "mask", "assign_mask", "reducing_writes", "misuse")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

_SPREAD = """\
def spread(x, *placements):
    return (x if isinstance(x, DTensor) else distribute_tensor(x, mesh)).redistribute(mesh, placements).clone()
"""

# The names of the simulation are private.
_SIMULATED = """\
from torch.distributed._local_tensor import LocalTensor, LocalTensorMode
from torch.testing._internal.distributed.fake_pg import FakeStore

if dist.is_initialized():
    dist.destroy_process_group()
dist.init_process_group("fake", rank=0, world_size={ranks}, store=FakeStore())
with LocalTensorMode({ranks}):
    mesh = init_device_mesh("cpu", {mesh})


def whole(x):
    x = x.full_tensor() if isinstance(x, DTensor) else x
    return x._local_tensors[0] if isinstance(x, LocalTensor) else x


def distributed(function):
    def run(*inputs):
        with LocalTensorMode({ranks}), implicit_replication():
            copies = [distribute_tensor(x.clone(), mesh) for x in inputs]
            results, copies = [list(map(whole, each)) for each in (function(*copies), copies)]
        for x, copy in zip(inputs, copies):
            if 0 not in x.stride():
                x.copy_(copy)
        return results

    return run


del address_of  # a gathered result is a copy
"""

_REAL = """\
store = tempfile.mkdtemp()
rank = next((rank for rank in range(1, {ranks}) if os.fork() == 0), 0)
dist.init_process_group("gloo", f"file://{{store}}/ranks", rank=rank, world_size={ranks})
mesh = init_device_mesh("cpu", {mesh})
"""
_REAL_RUN = """\
def distributed(function):
    def run(*inputs):
        with implicit_replication():
            results = function(*(DTensor.from_local(x, mesh) for x in inputs))
        return torch.utils._pytree.tree_map_only(DTensor, DTensor.full_tensor, results)
    return run
"""


def simulated_ranks(mesh: Shape) -> str:
    return "\n".join([*IMPORTS, _SIMULATED.format(ranks=math.prod(mesh), mesh=mesh), _SPREAD])


def real_ranks(mesh: Shape) -> list[str]:
    """Each rank is a fork of the script, and they meet on the loopback interface."""
    return [_REAL.format(ranks=math.prod(mesh), mesh=mesh), _SPREAD, _REAL_RUN.rstrip()]

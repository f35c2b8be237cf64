import os
import tempfile

os.environ.update(GLOO_SOCKET_IFNAME="lo")

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh
from torch.distributed.tensor.experimental import implicit_replication

torch.set_num_threads(1)
store = tempfile.mkdtemp()
rank = next((rank for rank in range(1, 2) if os.fork() == 0), 0)
dist.init_process_group("gloo", f"file://{store}/ranks", rank=rank, world_size=2)
mesh = init_device_mesh("cpu", (2,))

def spread(x, *placements):
    return (x if isinstance(x, DTensor) else DTensor.from_local(x, mesh)).redistribute(mesh, placements).clone()

def distributed(function):
    def run(*inputs):
        with implicit_replication():
            results = function(*(DTensor.from_local(x, mesh) for x in inputs))
        results = torch.utils._pytree.tree_map_only(DTensor, DTensor.full_tensor, results)
        dist.barrier()
        return results
    return run

def f(x, i):
    v1 = spread(x, Shard(0))
    v2 = torch.tensor(3.0, dtype=torch.float32)
    v1.scatter_add_(0, i, v2.expand(2))
    return v1

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
got = distributed(f)(x, i)
assert got.shape == (2,), got.shape  # got (1,)

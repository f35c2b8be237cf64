import os
import tempfile

os.environ.update(GLOO_SOCKET_IFNAME="lo")

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh
from torch.distributed.tensor.experimental import implicit_replication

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

def f(x, y, z):
    return torch.bucketize(z, spread(x, Shard(0))) + y

x = torch.tensor([1, 2])
y = torch.tensor(1)
z = torch.tensor(1)
got = distributed(f)(x, y, z)
assert got.dtype == torch.int64, got.dtype  # got float32

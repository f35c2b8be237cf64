"""Source that runs a program on DTensors: one process a rank, which meet over gloo on the loopback interface."""

import math
import re
import textwrap

from oracles.tensor_type import Shape

IMPORTS = (
    "import torch.distributed as dist",
    "from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh",
    "from torch.distributed.tensor.experimental import implicit_replication",
)
# It has no sharding strategy for these, no sizes that depend on data, and no rules for torch.func.
LACKS = re.compile(
    r"scatter_reduce|index_reduce|masked_select|masked_scatter|_foreach_copy|unfold|as_strided|out=|"
    r"\.flatten\(\)\.scatter|\.view\(|embedding_bag|scaled_dot_product|searchsorted|torch\.(func|vmap)"
)
LEFT_OUT = (
    "vmap",
    "derivative",
    "second_derivative",
    "mask",
    "assign_mask",
    "reducing_writes",
    "scan",
    "drop",
    "misuse",
)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

_SPREAD = """\
def spread(x, *placements):
    return (x if isinstance(x, DTensor) else DTensor.from_local(x, mesh)).redistribute(mesh, placements).clone()
"""

_JOIN = """\
dist.init_process_group("gloo", f"file://{{store}}/ranks", rank=rank, world_size={ranks}{options})
mesh = init_device_mesh("cpu", {mesh})
"""
_DISTRIBUTED = """\
def distributed(function):
    def run(*inputs):
        with implicit_replication():
            results = function(*(DTensor.from_local(x, mesh) for x in inputs))
        results = torch.utils._pytree.tree_map_only(DTensor, DTensor.full_tensor, results)
        dist.barrier()
        return results
    return run
"""

# The worker is rank 0. The others are forks of it that last for one case, and get each call through a pipe.
_WITH_FOLLOWERS = """\
import datetime, multiprocessing, os, pickle, shutil, signal, tempfile

os.environ.update({loopback})
store, followers = tempfile.mkdtemp(), {{}}
del address_of  # a gathered result is a copy


def join(rank):
    global mesh
{join}

def follow(rank, function, pipe):
    try:
        for other in followers.values():
            other.close()
        join(rank)
        while True:
            function(*pickle.loads(pipe.recv_bytes()))
    except Exception as error:
        pipe.send(error)
    finally:
        os._exit(0)


def on_every_rank(function):
    for rank in range(1, {ranks}):
        ours, theirs = multiprocessing.Pipe()
        if not (child := os.fork()):
            ours.close()
            follow(rank, function, theirs)
        theirs.close()
        followers[child] = ours
    join(0)

    def run(*inputs):
        for pipe in followers.values():
            pipe.send_bytes(pickle.dumps(inputs))
        try:
            return function(*inputs)
        except RuntimeError as lost:
            # A rank that raised has left, and the others only see their connection close.
            errors = [pipe.recv() for pipe in followers.values() if "gloo" in str(lost) and pipe.poll()]
            raise next((error for error in errors if "gloo" not in str(error)), lost) from None

    return run


run_ranks, distributed = distributed, lambda function: on_every_rank(run_ranks(function))
"""
CLEANUP = """\
for child in followers:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
dist.destroy_process_group()
shutil.rmtree(store, ignore_errors=True)
"""
# Ranks that disagree about a collective would otherwise wait for half an hour.
_PATIENCE = ", timeout=datetime.timedelta(seconds=20)"


def worker_prelude(mesh: Shape) -> str:
    ranks = math.prod(mesh)
    join = textwrap.indent(_JOIN.format(ranks=ranks, mesh=mesh, options=_PATIENCE), "    ")
    return "\n".join(
        [*IMPORTS, _SPREAD, _DISTRIBUTED, _WITH_FOLLOWERS.format(ranks=ranks, join=join, loopback=LOOPBACK)]
    )


def script_opening(mesh: Shape) -> list[str]:
    """Each rank is a fork of the whole script."""
    ranks = math.prod(mesh)
    forks = f"store = tempfile.mkdtemp()\nrank = next((rank for rank in range(1, {ranks}) if os.fork() == 0), 0)"
    return [forks, _JOIN.format(ranks=ranks, mesh=mesh, options=""), _SPREAD, _DISTRIBUTED.rstrip()]

"""Source that runs a program on DTensors: one process a rank, which meet over gloo on the loopback interface."""

import math
import re
import textwrap

from harness.backends.backend import SELF_CHECK
from oracles.tensor_type import Shape

IMPORTS = (
    "import torch.distributed as dist",
    "from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh",
    "from torch.distributed.tensor.experimental import implicit_replication",
)
# It has no sharding strategy for these, no sizes that depend on data, and no rules for torch.func.
LACKS = re.compile(
    r"\.(scatter_reduce|index_reduce|masked_select|masked_scatter|_foreach_copy|unfold|as_strided|put_?\(|view\(|"
    r"flatten\(\)\.scatter|embedding_bag|scaled_dot_product|searchsorted)|\bout=|\btorch\.(func|vmap)"
)
GLOO_LACKS = ("complex64", "complex128", "int16")
LEFT_OUT = (
    *("vmap", "derivative", "second_derivative", "mask", "assign_mask", "reducing_writes", "scan"),
    *("drop", "misuse", "huge", "empty", *GLOO_LACKS),
)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

_SPREAD = """\
def spread(x, *placements):
    return (x if isinstance(x, DTensor) else DTensor.from_local(x, mesh)).redistribute(mesh, placements).clone()
"""

_JOIN = """\
dist.init_process_group("gloo", f"file://{{store}}/ranks", rank=rank, world_size={ranks})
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

# Every rank is a fork that lasts for one case, since DTensor's caches outlive a process group. It gets each call
# through a pipe, and answers with its results and inputs, or with its error.
_IN_FORKS = """\
import multiprocessing.connection, os, pickle, shutil, signal, tempfile, traceback

os.environ.update({loopback})
store, forks, mesh = tempfile.mkdtemp(), {{}}, None
del address_of  # a gathered result is a copy


def serve(rank, function, pipe):
    global mesh
    try:
        for other in forks:
            other.close()
{join}
        while True:
            inputs = pickle.loads(pipe.recv_bytes())
            results = [x.detach().clone() for x in (*function(*inputs), *inputs)]
            pipe.send_bytes(pickle.dumps([] if rank else results))
    except Exception as error:
        cause = error.__cause__ or error
        place = traceback.extract_tb(cause.__traceback__)[-1].name
        message = str(cause) if len(str(cause).split()) > 3 else f"{{cause}} in {{place}}"
        kind = next(kind for kind in type(cause).__mro__ if kind.__module__ == "builtins")
        if mesh is None:
            message = f"{self_check} its ranks cannot meet: {{message}}"
        elif "in combination with fork" in message:
            message = f"{self_check} autograd has threads for a device, so its ranks cannot be forked"
        pipe.send_bytes(pickle.dumps((type(cause).__name__, message, traceback.format_exc(), kind)))
    finally:
        os._exit(0)


def answers():
    "By rank. None is of one that died. After a failure, the others may be waiting for it."
    given, patience = {{}}, None
    while len(given) < len(forks):
        ready = multiprocessing.connection.wait(forks.keys() - given.keys(), patience)
        for pipe in ready:
            try:
                given[pipe] = pickle.loads(pipe.recv_bytes())
            except (EOFError, OSError):
                given[pipe] = None
            patience = patience if isinstance(given[pipe], list) else 0.3
        if not ready:
            break
    return {{pipe: given[pipe] for pipe in forks if pipe in given}}


def fail(given):
    "As a script would: with a rank's own error, or else with how the first rank ended."
    errors = [each for each in given.values() if isinstance(each, tuple)]
    own = [each for each in errors if "gloo" not in each[1]]
    for pipe in () if own else given:
        if given[pipe] is None:
            os.kill(os.getpid(), os.WTERMSIG(os.waitpid(forks[pipe], 0)[1]))
    name, message, trace, kind = (own or errors)[0]
    raise type(name, (kind,), {{"message": message}})(f"{{message}}\\n{{trace}}")


def in_forks(function):
    for rank in range({ranks}):
        ours, theirs = multiprocessing.Pipe()
        if not (child := os.fork()):
            ours.close()
            serve(rank, function, theirs)
        theirs.close()
        forks[ours] = child

    def run(*inputs):
        for pipe in forks:
            pipe.send_bytes(pickle.dumps(inputs))
        given = answers()
        if not all(isinstance(each, list) for each in given.values()):
            fail(given)
        values = next(iter(given.values()))
        for x, after in zip(inputs, values[-len(inputs) :]):
            if 0 not in x.stride():
                x.copy_(after)
        return values[: -len(inputs)]

    return run


on_one_rank, distributed = distributed, lambda function: in_forks(on_one_rank(function))
"""
CLEANUP = """\
for child in forks.values():
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
shutil.rmtree(store, ignore_errors=True)
"""


def worker_prelude(mesh: Shape) -> str:
    ranks = math.prod(mesh)
    join = textwrap.indent(_JOIN.format(ranks=ranks, mesh=mesh), " " * 8)
    in_forks = _IN_FORKS.format(ranks=ranks, join=join, loopback=LOOPBACK, self_check=SELF_CHECK)
    return "\n".join([*IMPORTS, _SPREAD, _DISTRIBUTED, in_forks])


def script_opening(mesh: Shape) -> list[str]:
    """Each rank is a fork of the whole script."""
    ranks = math.prod(mesh)
    forks = f"store = tempfile.mkdtemp()\nrank = next((rank for rank in range(1, {ranks}) if os.fork() == 0), 0)"
    return [forks, _JOIN.format(ranks=ranks, mesh=mesh), _SPREAD, _DISTRIBUTED.rstrip()]

"""`torch:cpu:sharded`: DTensors, with one process a rank. They meet over gloo on the loopback interface."""

import math
import re
import textwrap

from harness.backends.backend import NO_CARDS, SELF_CHECK, Limit
from harness.backends.mode import Effort, InputTypes, Mode
from harness.backends.site import Option, Options, Site, Spellings, listed
from oracles.case import Case, Settings
from oracles.ops.addressing import Addressed
from oracles.ops.glue import Binary, Cast, Constant, Copy, Detach, Shard, Transpose, Unary
from oracles.ops.matmul import Matmul
from oracles.ops.transform import Transform

_IMPORTS = (
    "import torch.distributed as dist",
    "from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh",
    "from torch.distributed.tensor.experimental import implicit_replication",
    "from torch.utils._pytree import tree_map_only",
)
# It has no sharding strategy for these, no sizes that depend on data, and no rules for torch.func.
_LACKS = re.compile(
    r"\.(scatter_reduce|index_reduce|masked_select|masked_scatter|_foreach_copy|unfold|as_strided|put_?\(|view\(|"
    r"flatten\(\)\.scatter|embedding_bag|scaled_dot_product|searchsorted)|\bout=|\btorch\.(func|vmap)"
)
_GLOO_LACKS = ("complex64", "complex128", "int16")
_LEFT_OUT = (
    *("vmap", "derivative", "second_derivative", "mask", "assign_mask", "reducing_writes", "scan"),
    *("view", "write_through", "reinterpret", "long_sum"),
    *("drop", "misuse", "huge", "empty", *_GLOO_LACKS),
)
_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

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
    def run(*args, **named):
        args, named = tree_map_only(torch.Tensor, lambda x: DTensor.from_local(x, mesh), (args, named))
        with implicit_replication():
            results = tree_map_only(DTensor, DTensor.full_tensor, function(*args, **named))
        dist.barrier()
        return results
    return run
"""

# Every rank is a fork that lasts for one case, since DTensor's caches outlive a process group. It gets each call
# through a pipe, and answers with its results and inputs, or with its error.
_IN_FORKS = """\
import contextlib, multiprocessing.connection, os, pickle, shutil, signal, tempfile, traceback

os.environ.update({loopback})
store, forks, mesh = tempfile.mkdtemp(), {{}}, None


def serve(rank, function, pipe):
    global mesh
    try:
        for other in forks:
            other.close()
{join}
        while True:
            args, named = pickle.loads(pipe.recv_bytes())
            results = tree_map_only(torch.Tensor, lambda x: x.detach().clone(), [function(*args, **named), args, named])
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

    def run(*args, **named):
        for pipe in forks:
            with contextlib.suppress(OSError):  # a rank that could not start has answered already, and gone
                pipe.send_bytes(pickle.dumps((args, named)))
        given = answers()
        if not all(isinstance(each, list) for each in given.values()):
            fail(given)
        results, *written = next(iter(given.values()))
        for x, after in zip(*map(torch.utils._pytree.tree_leaves, ([args, named], written))):
            if torch.is_tensor(x) and 0 not in x.stride():
                x.copy_(after)
        return results

    return run


on_one_rank, distributed = distributed, lambda function: in_forks(on_one_rank(function))
"""
_CLEANUP = """\
for child in forks.values():
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
shutil.rmtree(store, ignore_errors=True)
"""

_SPELLINGS = Spellings()


@_SPELLINGS.of(Shard)
def shard(site: Site, op: Shard) -> Options:
    placements = ["Replicate()" if axis is None else f"Shard({axis})" for axis, _ in op.placements(site.mesh)]
    yield "shard", f"spread({site.args[0]}, {listed(placements)})"


def _is_elementwise(site: Site) -> bool:
    return isinstance(site.op, Constant | Shard | Copy | Detach | Cast | Transpose | Unary | Binary)


def _multiplies_matrices(site: Site) -> bool:
    return isinstance(site.op, Matmul) and all(x.rank == 2 for x in site.args)


def _reads_a_split_value(site: Site) -> bool:
    return any(x.split for x in site.args)


def _may_write_in_place(site: Site) -> bool:
    """Some layouts are spelled as a write into zeros, as the derivative of a read is; and a body may hold either."""
    return site.op.family in ("update", "layout") or isinstance(site.op, Transform)


_LIMITS = (
    Limit(
        "dtensor-strategy",
        "DTensor has no strategy for some operators, though it has for arithmetic, copies and products of matrices",
        "torch/distributed/tensor/_sharding_prop.py and _decompositions.py: they raise these on purpose",
        lambda site: not _is_elementwise(site) and not _multiplies_matrices(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^NotImplementedError: Operator \S+ does not have a sharding strategy registered|"
        r"^RuntimeError: Decomposition requires redistribution for ",
    ),
    Limit(
        "dtensor-view",
        "DTensor does not move data for a view, so it refuses to reshape or unbind some axes that are split",
        "torch/distributed/tensor/_ops/_view_ops.py and _tensor_ops.py: they ask for a redistribution first",
        lambda site: _reads_a_split_value(site) and not _is_elementwise(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^RuntimeError: .*(Please (explicitly )?redistribute the (input|tensor) |"
        r"It cannot be performed without redistribution)|^NotImplementedError: Redistribute from .*_StridedShard",
    ),
    Limit(
        "dtensor-in-place",
        "DTensor refuses a write in place that would change how its tensor is split",
        "torch/distributed/tensor/_ops/utils.py: it asks for the operator that is out of place",
        lambda site: _reads_a_split_value(site) and _may_write_in_place(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^RuntimeError: \S+ in-place operations that require placement changes are not supported",
    ),
    Limit(
        "gloo-dtype",
        "gloo's collectives take neither complex numbers nor int16",
        "c10d/ProcessGroupGlooDetail.hpp: GENERATE_ALL_TYPES lists what they take; measured in 2.13.0",
        lambda site: any(x.dtype in _GLOO_LACKS for x in site.args),
    ),
    Limit(
        "dtensor-mask",
        "DTensor has no sizes that depend on data",
        "torch/distributed/tensor/_sharding_prop.py: it finds a result's shape with fake tensors",
        lambda site: isinstance(site.op, Addressed) and any(x.dtype == "bool" for x in site.args[1:]),
        raised_as=("builtins.RuntimeError",),
        saying=r"^DynamicOutputShapeException: aten\.",
    ),
)


class Sharded(Mode):
    builds_on = "eager"
    sharded = optional = True
    keeps_aliases = False  # the ranks get copies, and give copies back
    devices = ("cpu",)
    releases = ">=2.10"
    effort = Effort(share=0.8, keep=0.6, operations=5, data_sets=3, uneven=30, leaves_out=_LEFT_OUT)
    limits = _LIMITS
    spellings = _SPELLINGS
    reserved = frozenset(("mesh", "spread", "distributed", "dist", "rank", "store", "Shard", "Replicate"))
    cleanup = _CLEANUP

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return f"distributed({function})"

    def prelude(self, settings: Settings) -> str:
        ranks = math.prod(settings.mesh)
        join = textwrap.indent(_JOIN.format(ranks=ranks, mesh=settings.mesh), " " * 8)
        in_forks = _IN_FORKS.format(ranks=ranks, join=join, loopback=_LOOPBACK, self_check=SELF_CHECK)
        return "\n".join([*_IMPORTS, _SPREAD, _DISTRIBUTED, in_forks])

    def script_opening(self, case: Case, bare: bool) -> tuple[list[str], list[str]]:
        """Each rank is a fork of the whole script."""
        mesh, ranks = case.settings.mesh, math.prod(case.settings.mesh)
        forks = f"store = tempfile.mkdtemp()\nrank = next((rank for rank in range(1, {ranks}) if os.fork() == 0), 0)"
        return list(_IMPORTS), [forks, _JOIN.format(ranks=ranks, mesh=mesh), _SPREAD, _DISTRIBUTED.rstrip()]

    def script_environment(self) -> dict[str, str]:
        return _LOOPBACK | NO_CARDS  # CUDA does not survive a fork

    def lacks(self, site: Site, option: Option) -> bool:
        return bool(_LACKS.search(str(option[1])))

    def made(self, tensor: str) -> str:
        return f"DTensor.from_local({tensor}, mesh)"  # DTensor reads a plain tensor as a replica, but cannot write one

    def explored_settings(self, drawn: Settings) -> Settings:
        return Settings(mesh=drawn.mesh)

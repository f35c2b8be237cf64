"""Whether a target can run here, and on what machine."""

import os
import platform
import random
from pathlib import Path
from textwrap import shorten
from typing import Literal, NamedTuple

import numpy as np
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import NOT_SHARDED, emit
from harness.backends.site import Target
from harness.backends.targets import has_work_for, mode_of
from harness.check.case import check_case
from harness.worker.judge import Verdict, run_calls
from harness.worker.pool import AbsentError, NotInstalledError, OwnCodeError, UnavailableError, WorkerPool
from oracles.case import Call, Case, Settings
from oracles.ops.glue import Binary
from oracles.program import Program
from oracles.tensor_type import TensorType
from oracles.verdict import Failure
from reports.run import Machine, TargetRun

# NVIDIA, AMD, and either under WSL.
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_LONGEST_REASON = 280
_STEERING_PREFIXES = ("XLA_", "TF_", "JAX_", "TORCH", "OMP_", "MKL_", "ONEDNN_", "ATEN_", "MLX_", "CUDA_VISIBLE")
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL")
_TERRAFORM_PREFIXES = ("TF_VAR_", "TF_CLI_", "TF_CLOUD_", "TF_HTTP_", "TF_WORKSPACE")  # these may hold secrets too


class Probe(NamedTuple):
    report: TargetRun  # its status is "ran" if the target works
    installed: bool = True
    bad_input: str = ""  # why the user's own code does not load


def _doubling() -> Case:
    """Of a random length, or a kernel cached by an earlier run would hide a compiler that no longer works."""
    x = np.arange(random.randrange(100, 100_000), dtype=np.float32)
    steps = (Binary(out="y", args=("x", "x"), fn="add"),)
    return Case(Program(inputs={"x": TensorType("float32", x.shape)}, steps=steps, outputs=("y",)), (Call({"x": x}),))


def locate(pool: WorkerPool, target: Target, environment: dict[str, str] | None = None) -> Probe:
    """Whether the framework imports and sees the device."""
    environment = environment or mode_of(target).environment(Settings())
    try:
        if target.device == "gpu" and not any(Path(name).exists() for name in _GPU_DEVICE_FILES):
            raise AbsentError("this machine has no GPU driver")
        report = TargetRun.model_validate({"status": "ran", **pool.facts(target, environment)})
        if Version(Version(report.version).base_version) not in SpecifierSet(releases := mode_of(target).releases):
            raise AbsentError(f"it needs a release {releases}")
        pool.load_own_code(target, environment)
        return Probe(report)
    except OwnCodeError as error:
        return Probe(TargetRun(status="failed", reason=str(error)), bad_input=str(error))
    except UnavailableError as error:
        # A framework that is installed but does not import is broken, where a missing one or a missing GPU is not.
        absent = isinstance(error, NotInstalledError)
        status: Literal["unavailable", "failed"] = (
            "unavailable" if absent or isinstance(error, AbsentError) else "failed"
        )
        return Probe(TargetRun(status=status, reason=shorten(str(error), _LONGEST_REASON)), not absent)


def _may_lack(pool: WorkerPool, target: Target, failure: Failure) -> bool:
    """Whether a build that fails so in an optional mode may yet be sound.

    Any release may change a private name. What is public can only be left out of a build, or find that `--setup` has
    put a device in the place of the CPUs.
    """
    left_out = "builtins.ImportError" in failure.classes
    return mode_of(target).uses_private_names or left_out or bool(pool.options.own.setups)


def probe(pool: WorkerPool, target: Target) -> Probe:
    """Also run a trivial program, which shows that the compiler works."""
    located = locate(pool, target)
    if located.report.status != "ran":
        return located
    optional = mode_of(target).optional
    try:
        seen = run_calls(pool, emit(_doubling(), backends()[target.framework], target), target)
        # A wrong sum is a finding for the campaign to make. Only a target that cannot run at all has failed.
        if failure := seen[-1].failure:
            optional = optional and _may_lack(pool, target, failure)
            raise UnavailableError(f"it cannot compute x + x: {shorten(failure.summary, _LONGEST_REASON)}")
    except UnsupportedError:
        pass  # a back end of another package need not spell a sum
    except UnavailableError as error:
        located.report.status, located.report.reason = "unavailable" if optional else "failed", str(error)
    return located


def _on_build(age: str, pool: WorkerPool, target: Target, reason: str) -> str:
    return f"on the {age} build ({pool.options.python(target)}): {reason}"


def probe_builds(pool: WorkerPool, target: Target) -> Probe:
    """In a comparison, a target runs only if it does on both builds."""
    new = probe(pool, target)
    optional = mode_of(target).optional
    if not pool.other:
        return new
    if new.report.status == "failed" or not new.installed or (optional and new.report.status != "ran"):
        new.report.reason = _on_build("new", pool, target, new.report.reason)
    if new.report.status != "ran" and not (optional and new.report.version):
        return new._replace(bad_input=new.bad_input and new.report.reason)
    old = probe(pool.other, target)
    new.report.old_version = old.report.version
    if new.report.status != "ran":
        new.report.status = "failed" if old.report.status == "ran" else new.report.status
    elif old.report.status != "ran":
        new.report.status = "unavailable" if optional and old.installed else "failed"
        new.report.reason = _on_build("old", pool.other, target, old.report.reason)
    return new._replace(bad_input=old.bad_input and new.report.reason)


def check_unprobed(pool: WorkerPool, case: Case, target: Target) -> Verdict:
    """For a target that was only located. A compiler that refuses every program is no bug of this case."""
    if not has_work_for(case, target):
        return Verdict(limit=NOT_SHARDED)
    verdict = check_case(pool, case, target)
    refused = mode_of(target).compiled and any(found.kind == "exception" for found in verdict.mismatches)
    if refused and (report := probe(pool, target).report).status != "ran":
        raise UnavailableError(report.reason)
    return verdict


def this_machine() -> Machine:
    cpuinfo = Path("/proc/cpuinfo")
    models = [line for line in cpuinfo.read_text().splitlines() if "model name" in line] if cpuinfo.exists() else []
    flags = {
        name: value
        for name, value in sorted(os.environ.items())
        if name.startswith(_STEERING_PREFIXES)
        and not name.startswith(_TERRAFORM_PREFIXES)
        and not any(word in name for word in _SECRET_WORDS)
    }
    cpu = models[0].partition(":")[2].strip() if models else platform.processor()
    return Machine(platform=platform.platform(), cpu=cpu, cores=os.cpu_count() or 0, flags=flags)

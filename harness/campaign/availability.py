"""Which targets must run, and when one that did not, or that checked too little, makes the run untrustworthy."""

from collections.abc import Iterator, Mapping

from harness.backends.site import Target
from harness.check.probe import Probe
from harness.check.selection import Selection
from oracles.errors import InputError
from reports.run import Run

# A target that supports a smaller part than this, of at least so many programs, has said little by finding nothing.
_LEAST_SUPPORTED = 0.01
_ENOUGH_TO_TELL = 50
# Below both, the search has not yet learnt which programs the user's function takes.
_FEW_RESULTS, _FEW_OF_THE_DRAWN = 20, 0.02


def require_own_code(probes: Mapping[Target, Probe]) -> None:
    if reason := next((probe.bad_input for probe in probes.values() if probe.bad_input), None):
        raise InputError(reason)


def require_frameworks(selection: Selection, probes: Mapping[Target, Probe]) -> None:
    """A missing framework is bad usage when a `--target` needs it, or when there is no other."""
    absent = {target.framework: probe.report.reason for target, probe in probes.items() if not probe.installed}
    for pattern, group in selection.groups.items():
        if all(target.framework in absent for target in group):
            raise InputError(f"--target {pattern}: {absent[group[0].framework]}")
    if all(target.framework in absent for target in probes):
        raise InputError(
            "no framework is installed; pip install 'tensorparity[all]', or [torch], [tensorflow], [jax] or [mlx]"
        )


def missing_targets(selection: Selection, probes: Mapping[Target, Probe], comparing: bool) -> list[str]:
    """Why the run cannot be trusted. A glob takes what is there, but a broken target is never passed over."""
    working = {target for target, probe in probes.items() if probe.report.status == "ran"}
    unmet = {target for group in selection.groups.values() if working.isdisjoint(group) for target in group}
    return [
        f"{target} did not run: {probe.report.reason}"
        for target, probe in probes.items()
        if target not in working
        and (target in unmet or probe.report.status == "failed" or (comparing and not probe.installed))
    ]


def give_up(run: Run, target: Target, reason: str) -> None:
    """The run goes on without a target that has stopped working, and cannot be trusted."""
    record = run.targets.get(str(target))
    if record and record.status == "ran":
        record.status, record.reason = "failed", reason
        run.problems.append(f"{target} stopped: {reason}")


def thin_verdicts(run: Run) -> Iterator[str]:
    """The targets that ran, but checked too little for their silence to mean anything."""
    for name in run.versions():
        target = run.targets[name]
        drawn = target.programs + target.unsupported
        if not target.programs:
            yield f"{name} reached no verdict; give the run more time"
        elif drawn >= _ENOUGH_TO_TELL and target.programs < _LEAST_SUPPORTED * drawn:
            yield f"{name} supports only {target.programs:,} of {drawn:,} programs; choose others with --family"


def too_little(name: str, results: int, without_verdict: int) -> str:
    """Why the user's function has not been checked enough, or "" if it has."""
    if not results:
        return (
            f"{name} gave no result on tensors that are not empty: it declined every such program, or none reached it"
        )
    if results < _FEW_RESULTS and results < _FEW_OF_THE_DRAWN * without_verdict:
        return f"{name} gave a result in only {results} of {results + without_verdict:,} programs"
    return ""


def unreached(selection: Selection, run: Run) -> Iterator[str]:
    """Each of the user's functions must have given enough results, and some on a target of each `--target`."""
    unsupported = sum(target.unsupported for target in run.targets.values())
    for function, name in run.own.replace.items():
        results = sum(target.replaced.get(function, 0) for target in run.targets.values())
        if reason := too_little(name, results, unsupported):
            yield reason
    for pattern, group in selection.groups.items():
        if not any(run.targets[str(target)].programs for target in group if str(target) in run.targets):
            yield f"--target {pattern}: your function gave no result there"


def partial_support(run: Run) -> Iterator[str]:
    for name in run.versions():
        target = run.targets[name]
        if target.unsupported > max(target.programs, _ENOUGH_TO_TELL):
            yield f"{name} does not support most of the programs: {target.unsupported:,}, against {target.programs:,}"

"""The ids of findings. Histories and known issues name them, so what goes into one never changes."""

import hashlib
import re

from harness.triage.sameness import Failing
from harness.triage.signature import is_main
from oracles.ops import OPERATIONS
from oracles.ops.addressing import Keyed
from oracles.traits import INCIDENTAL
from oracles.verdict import symptom
from reports.finding import Description
from reports.observation import Observation
from reports.reading import framework_of


def _ending(essence: object) -> str:
    return hashlib.sha256(ascii(essence).encode()).hexdigest()[:8]


def _id(target: str, seen: Description, essence: object) -> str:
    if seen.kind == "exception":
        label = re.sub(r"\W|error$", "", seen.signature.error.partition(":")[0].lower())[:24]
    else:
        steps = list(filter(is_main, seen.signature.steps)) or seen.signature.steps
        label = "-".join(sorted({step[0] for step in steps})[:2])
    return f"{framework_of(target)}-{label.encode('ascii', 'ignore').decode() or 'error'}-{_ending(essence)}"


def _spelled(step: tuple[str, ...]) -> str:
    operation, *traits = (trait for trait in step if trait not in INCIDENTAL and not trait.startswith("calls="))
    by_operation = not is_main(step) or "spelling=out" in traits or "derivative" in traits or operation == "vmap"
    if by_operation or (issubclass(OPERATIONS[operation], Keyed) and "array" not in traits):
        return " ".join([operation, *traits])
    return " ".join("indexed" if trait == "array" else trait for trait in traits)


def _family(step: tuple[str, ...]) -> str:
    return next((trait for trait in step if trait.endswith("-family") or trait == "derivative"), step[0])


def cause_id(failing: Failing) -> str:
    """The same for the same reduced case, whatever the seed, the data and the machine."""
    seen, signature = failing.seen, failing.seen.signature
    steps, traits = sorted(map(_spelled, signature.steps)), list(signature.traits)
    if seen.kind == "exception":
        families = set(map(_family, filter(is_main, signature.steps)))
        steps, traits = sorted(families or {step[0] for step in signature.steps}), []
    essence = [symptom(seen.kind)], steps, traits, signature.error, sorted(failing.cured_by), failing.first_mode
    return _id(failing.target, seen, essence)


def case_id(observation: Observation) -> str:
    """For a mismatch that nothing has explained, which stands alone."""
    assert observation.seen
    return _id(observation.target, observation.seen, (observation.case, observation.target, observation.seen.symptom))


def flaky_id(target: str, symptom: str) -> str:
    return f"{framework_of(target)}-flaky-{_ending((target, symptom))}"


def unchanged_id(target: str, heading: str) -> str:
    return f"{framework_of(target)}-unchanged-{_ending(heading)}"

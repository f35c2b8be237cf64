"""What a run of `check` says at its end, beside its findings: why it cannot be trusted, and what it did not reach."""

from collections.abc import Iterator, Sequence

from harness.backends.targets import mode_of
from harness.calls.search import Search
from harness.calls.subject import Subject
from harness.calls.verdict import MOSTLY_OPEN
from harness.check.selection import Selection
from reports.escaping import one_line
from reports.reading import listed, percent
from reports.run import Run

_FEW_VERDICTS, _FEW_OF_THE_CALLS = 20, 0.1


def problems(run: Run, selection: Selection, searches: Sequence[Search]) -> Iterator[str]:
    name, has_failed = run.own.function, any(finding.status in run.failing_statuses() for finding in run.findings)
    for pattern, group in selection.groups.items():
        asked = [search for search in searches if search.target in group]
        if asked and not any(search.record.programs for search in asked):
            yield f"--target {pattern}: {name} gave no result there: {asked[0].why_no_verdict()}"
    for search in (each for each in searches if each.record.status == "ran" and not has_failed):
        record = search.record
        if not record.programs:
            yield f"{search.target} reached no verdict: {search.why_no_verdict()}"
        elif record.programs < _FEW_VERDICTS and record.programs < _FEW_OF_THE_CALLS * record.unsupported:
            yield f"on {search.target}, only {record.programs} of {record.executions:,} calls had a verdict"
        elif not record.elements and not run.findings:
            yield f"on {search.target}, {name} returned no tensor and wrote no argument, so nothing was compared"
        elif record.open_elements > MOSTLY_OPEN * record.elements:
            share = percent(record.open_elements, record.elements)
            yield f"on {search.target}, rounding leaves {share} of the elements open, so a pass says little"
    if not selection.groups and searches and not run.versions() and not run.findings:
        yield f"{name} gave no result on any target: {searches[0].why_no_verdict()}"


def notes(subject: Subject, searches: Sequence[Search]) -> Iterator[str]:
    name, ran = subject.function.imported.name, [search for search in searches if search.record.programs]
    if not ran:
        return
    yield from sorted({f"{name}: {remark}" for search in ran for remark in search.remarks})
    values = {value for search in ran for value in search.open_values}
    if left_open := sorted(each for each in values if all(search.open_values.get(each, True) for search in ran)):
        yield f"rounding left nearly all of these open, in every call: {one_line('; '.join(left_open), 400)}"
    if subject.sizes:
        largest = (f"{size}={max(search.largest[size] for search in ran):,}" for size in subject.sizes)
        yield f"the largest sizes that were reached: {', '.join(largest)}"
    reached = {pair for search in ran for pair in search.passed_choices}
    if unreached := [
        f"{key}={text}" for key, texts in subject.choices.items() for text in texts if (key, text) not in reached
    ]:
        yield f"no call had a verdict with {', '.join(unreached)}"
    for search in (each for each in ran if each.unjudged_options):
        options = listed((f"{each}=True" for each in search.unjudged_options), "or")
        yield f"on {search.target}, no call had a verdict with {options}"
    if any(search.gradients[False] for search in ran) and not any(search.gradients[True] for search in ran):
        reason = next(filter(None, (each.gradient_refusal for each in ran)), "it has none")
        yield f"gradients were not checked: {reason}"
    for search in (each for each in ran if each.gradients[True] and mode_of(each.target).compiled):
        drawn = {text for key, text in search.passed_choices if key == "dtype"}
        if dtypes := sorted(drawn - search.differentiated_dtypes):
            yield f"on {search.target}, gradients were not checked in {', '.join(dtypes)}"

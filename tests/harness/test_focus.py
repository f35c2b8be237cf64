"""`--op` and `--dtype`."""

import pytest

from harness.backends.functions import functions_of
from harness.backends.targets import parse_target
from harness.explore.counts import Counts
from harness.explore.explorer import Explorer
from harness.explore.focus import parse_focus
from harness.explore.turn import Turn
from harness.function_table import function_tables
from oracles.errors import InputError
from oracles.program import walk
from strategies.features import FAMILIES

EVERY = ("torch", "tf", "jax")


def chosen_sources(pool, monkeypatch, target, names, dtypes=()):
    """What an explorer would run."""
    target, sources = parse_target(target), []
    focus = parse_focus(names, dtypes, [target.framework])[target.framework]
    monkeypatch.setattr(Explorer, "_run", lambda _, batch, pack: sources.extend(each.source for each in pack))
    Explorer(pool, target).explore(
        Turn(target, 1, FAMILIES, tuple(range(30 if target.mode == "eager" else 120)), (), 600, None, focus),
        Counts(),
        [],
    )
    assert len(sources) >= 10
    return sources


@pytest.mark.parametrize(
    ("target", "name", "text"),
    [
        ("torch:cpu:inductor", "index_add", ".index_add"),
        ("torch:cpu:eager", "torch.bmm", "bmm("),
        ("torch:cpu:eager", "maximum", "maximum("),
        ("jax:cpu:jit", "jax.lax.scatter", "lax.scatter("),
        ("jax:cpu:jit", "jax.jvp", "jvp("),
    ],
)
def test_every_program_uses_the_function(pool, monkeypatch, target, name, text):
    assert all(text in source.program for source in chosen_sources(pool, monkeypatch, target, [name]))


def test_the_function_comes_in_every_context_at_the_dtype(pool, monkeypatch):
    contexts = set()
    for source in chosen_sources(pool, monkeypatch, "torch:cpu:eager", ["index_add"], ["float16"]):
        case = source.case
        uses = [
            (step, around) for step, around in walk(case.program.steps) if source.spelling_of[id(step)] == "index_add"
        ]
        assert "float16" in {case.typing.types[step.out or step.args[0]].dtype for step, _ in uses}
        contexts.update(outer.op for _, around in uses for outer in around)
        contexts.update("in place" for step, _ in uses if step.out is None)
    assert {"vmap", "in place"} < contexts


@pytest.mark.parametrize(
    ("name", "frameworks"), [("index_add_", ["torch"]), ("lax.scatter", ["jax"]), ("scatter", list(EVERY))]
)
def test_only_the_frameworks_that_have_the_name_take_part(name, frameworks):
    assert list(parse_focus([name], [], EVERY)) == frameworks


@pytest.mark.parametrize(
    ("names", "dtypes", "words"),
    [
        (["index_ad"], [], "did you mean index_add"),
        (["torch.bmmm"], [], "did you mean torch.bmm"),
        (["index_add"], [], "is a function of torch, which is not selected"),
        ([], ["torch.flaot16"], "did you mean float16"),
    ],
)
def test_an_unknown_name_suggests_near_ones(names, dtypes, words):
    with pytest.raises(InputError, match=words):
        parse_focus(names, dtypes, ["jax"])


def test_the_table_has_the_functions_that_programs_call():
    for framework, functions in function_tables(300).items():
        assert functions.keys() <= functions_of(framework).keys(), "run python -m harness.function_table"

"""A mode that another package adds, the array API's spellings, and the mistakes that a plug-in's author may make."""

import sys
from collections import Counter
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

from harness.backends import backends, plugins
from harness.backends.array_api import ARRAY_API
from harness.backends.emit import emit
from harness.backends.functions import functions_of
from harness.backends.targets import all_targets, parse_target, simpler_modes
from harness.check.case import check_case
from harness.check.selection import select_targets
from harness.given.typos import typos_in_case
from harness.script.writer import script
from harness.worker.pool import WorkerPool
from oracles.errors import InputError
from oracles.traits import case_traits
from tests.harness.shorthand import case_of, run_script, seeded_cases, step

NUMPY = parse_target("numpy:cpu:eager")
FLIP = ({"x": "float32[3]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2, 3]})
HEAD = """
from harness.backends.mode import Mode
from harness.backends.site import Spellings
from oracles.ops.glue import Flip
from plain_numpy_backend import PlainNumpy
"""


@pytest.fixture
def install(monkeypatch, tmp_path):
    def installed(group, name, value, source=""):
        (tmp_path / "outside.py").write_text(HEAD + source)
        point = EntryPoint(name, value, f"tensorparity.{group}")
        monkeypatch.setattr(plugins, "entry_points", lambda group: [point] * (group == point.group))
        backends.cache_clear()

    for folder in (Path(__file__).parent, tmp_path):
        monkeypatch.syspath_prepend(folder)
    yield installed
    sys.modules.pop("outside", None)
    backends.cache_clear()
    functions_of.cache_clear()


def test_a_mode_is_added_to_torch_with_a_setting_of_its_own(install, tmp_path):
    case = case_of(*FLIP, strict_trace=True)
    assert list(typos_in_case(case)) == ["settings.strict_trace: unknown field"]
    install("modes", "torch.traced", "traced_mode:Traced")
    (target,) = select_targets(["torch:cpu:traced"]).targets
    assert (list(typos_in_case(case)), case_traits(case)) == ([], {"strict-trace"})
    assert [str(each) for each in simpler_modes(target)] == ["torch:cpu:eager"]
    with WorkerPool() as pool:
        assert check_case(pool, case, target).results[0].outputs["y"].array.tolist() == [3, 2, 1]
    text = script(case, target, bare=True)
    assert "strict=True" in text
    assert run_script(text, tmp_path).returncode == 0


def test_a_mode_that_is_no_default_is_taken_only_when_nothing_else_fits(install):
    install("modes", "jax.slow", "outside:Slow", "class Slow(Mode):\n    default = False")
    slow = parse_target("jax:cpu:slow")
    assert slow in all_targets()
    chosen = [slow in select_targets(patterns).targets for patterns in ([], ["jax:*"], ["*:slow"], [str(slow)])]
    assert chosen == [False, False, True, True]


def test_the_spellings_of_the_array_api_are_reached_and_right_in_numpy(install):
    install("backends", "numpy", "plain_numpy_backend:PlainNumpy")
    ran, wrong = Counter(), []
    with WorkerPool() as pool:
        for case in seeded_cases(1200):
            verdict = check_case(pool, case, NUMPY)
            ran.update(() if verdict.limit else (each.op for each in case.program.operations()))
            wrong += [emit(case, backends()["numpy"], NUMPY).program for _ in verdict.mismatches[:1]]
    assert wrong == []
    assert ARRAY_API.spellers.keys() - ran.keys() <= {"constant"}


def test_without_views_a_prelude_that_has_address_of_gets_no_checks_of_aliasing(install):
    source = """
class Own(PlainNumpy):
    def prelude(self, device, settings):
        return super().prelude(device, settings) + "address_of = id"
"""
    install("backends", "numpy", "outside:Own", source)
    case = case_of({"x": "float32[2,1]"}, [step("transpose", "y", "x", axes=[1, 0])], ["y"], {"x": [1, 2]})
    with WorkerPool() as pool:
        verdict = check_case(pool, case, NUMPY)
    assert (verdict.limit, verdict.mismatches, verdict.results[0].addresses) == (None, [], {})


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_package", "ModuleNotFoundError: No module named 'no_such_package'"),
        ("Own = PlainNumpy()", "must be a subclass of Backend"),
        ("class Own(PlainNumpy): title = ''", "Own needs `title`"),
        ("class Own(PlainNumpy): name = 'torch'", "there is a torch already"),
        ("class Own(PlainNumpy): name = 'my:lib'", "cannot be a `name`"),
        ("class Own(PlainNumpy): has_view = True", "did you mean `has_views`"),
        ("class Own(PlainNumpy): has_views = True", "`prelude` must define `address_of`"),
        ("class Own(PlainNumpy): proof = 'assert False'", "`proof` belongs to a Mode"),
        ("class Own(PlainNumpy): modes = [Mode]", "`modes` must be a dict"),
        ("class Own(PlainNumpy): devices = ('cpu')", "`devices` of eager must be"),
        ("class Own(PlainNumpy): prelude = lambda *_: 'def to_tensor(:'", "`prelude` must be Python"),
        ("class Own(PlainNumpy): prelude = lambda *_: 'to_tensor = to_numpy = id'", "must define `dtype_of`"),
        ("Spellings().of(Flip, 'flip')(lambda site, op: ('flip', 'x'))", "speller of Flip must yield"),
    ],
)
def test_a_mistake_in_a_back_end_is_named(install, source, words):
    install("backends", "own", "outside:Own", source)
    with pytest.raises(InputError, match=f"^plug-in outside:Own: .*{words}"):
        backends()


@pytest.mark.parametrize(
    ("name", "members", "words"),
    [
        ("traced", "pass", "write FRAMEWORK.MODE"),
        ("torch.aot", "pass", "torch has a mode aot already"),
        ("torch.own", "builds_on = 'jit'", "builds on 'jit', which is no mode before it"),
        ("torch.own", "builds_on = 'own'", "builds on 'own'"),
        ("torch.own", "compiled = True", "needs a `proof`"),
        ("torch.own", "limit = ()", "did you mean `limits`"),
        ("torch.own", "wrap = lambda *_: 'def run(*inputs): return program(*inputs)'", "definitions go in `helpers`"),
        ("torch.own", "wrap = lambda *_: None", "must be source text"),
        ("torch.own", "wrap = lambda *_: 'torch.compile(program)'", "leaves out the function that it is given"),
    ],
)
def test_a_mistake_in_a_mode_is_named(install, name, members, words):
    install("modes", name, "outside:Own", f"class Own(Mode): {members}")
    with pytest.raises(InputError, match=words):
        backends()


def test_a_speller_that_yields_no_name_is_named(install):
    source = """
class Own(PlainNumpy):
    spellings = Spellings()

@Own.spellings.of(Flip, "flip")
def flip(site, op):
    yield "xp.flip(x)"
"""
    install("backends", "own", "outside:Own", source)
    with pytest.raises(InputError, match=r"speller of flip must yield \(name, code\)"):
        emit(case_of(*FLIP), backends()["numpy"], NUMPY)

"""The generator draws each kind of view, write and setting in which a compiler may lose track of memory."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from strategies.choices import Choices
from strategies.mixing import choose_features
from strategies.programs import new_draft
from strategies.wirings import for_wirings, wired, wiring_at


def ingredients(draft):
    steps, memory = draft.program.steps, draft.blank.typing.memory
    made_by = {step.out: step for step in steps}
    for step in steps:
        yield from (flag for flag in ("disjoint", "wide") if vars(step).get(flag))
        if step.family == "update" and (target := made_by.get(step.args[0])) and target.op == "broadcast":
            yield "expanded target"
        if step.op == "assign" and (source := made_by.get(step.args[-1])) and source.args[:1] == step.args[:1]:
            yield "shift" if source.op == "index" and {source.key[-1], step.key[-1]} == {"1:", ":-1"} else source.op
        view = None if step.out else made_by.get(step.args[0])
        while view and view.args and memory.shared(view.out, view.args[0]):
            yield "through itself" if vars(view).get("key") == ("...",) else f"through {view.op}"
            view = made_by.get(view.args[0])
    yield from draft.features.settings.flags


@cache
def counted(enumerated):
    counts = Counter()
    for seed in range(4000 if enumerated else 1500):
        choose = Choices(Random(seed).randrange)
        features = choose_features(choose)
        if enumerated:
            draft = wired(choose, for_wirings(choose, features), wiring_at(0, seed // 5 * 8 + 1 + seed % 5))
        else:
            draft = new_draft(choose, features)
        counts.update(ingredients(draft) if draft else ())
    return counts


@pytest.mark.parametrize(
    "view", ["transpose", "reshape", "reinterpret", "detach", "itself", "diagonal", "unfold", "as_strided", "window"]
)
def test_wirings_write_through_every_view(view):
    assert counted(enumerated=True)[f"through {view}"]


@pytest.mark.parametrize(
    "ingredient",
    ["through reshape", "through reinterpret", "disjoint", "wide", "any_python", "x32", "expanded target", "shift"],
)
def test_drawn_programs_have_it(ingredient):
    assert counted(enumerated=False)[ingredient]

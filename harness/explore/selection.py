"""Which programs and spellings a target spends its time on: those least like its earlier ones, for what they cost."""

from collections import Counter, defaultdict, deque
from itertools import combinations_with_replacement
from random import Random

from harness.backends.mode import Effort
from harness.backends.site import Option, Options, Site
from oracles.case import Case
from oracles.ops.transform import Derivative, Transform
from oracles.program import Program, walk
from oracles.traits import attribute_traits, step_traits
from strategies.draft import Draft

_RECENT_SCORES = 100
_DEFAULT_SPELLING_SHARE = 0.3
# How strongly a spelling is favoured for having seldom met such a step, and for having seldom run at all.
_NOVELTY_POWER, _RARITY_POWER = 3, 2
# Traits that change what code a step becomes, and so what it can be fused with.
_KIND_TRAITS = ("fn=", "combine=", "in-", "mask", "array", "int", "self-source")
_PROGRAM_COST = 1  # in plain steps: passing arguments and checking results
_LENGTH_PENALTY = 1.3  # above 1, since in a long program one bug hides another, and reducing takes longer
_CONTEXT_COST = {"vmap": 1.5, "derivative": 2.0}
_CLASSES = ("loop", "attention", "derivative", "vmap", "order", "matmul")
# The compilations that a program takes on average, by what changes between its calls.
_RECOMPILATIONS = {"data": 1.0, "layout": 1.2, "size": 1.5}

Group = set[object]


def feature_groups(case: Case) -> list[Group]:
    """For each step, what is special about it, and how it is wired to earlier steps."""
    groups: list[Group] = []
    made_by: dict[str, object] = defaultdict(lambda: "input")
    read_by: dict[str, set[object]] = defaultdict(set)
    for step, traits in step_traits(case, with_data=False):
        kind = (step.op, *sorted(trait for trait in traits if trait.startswith(_KIND_TRAITS)))
        if isinstance(step, Transform):
            made_by.update(zip(step.body.params, (made_by[arg] for arg in step.args), strict=False))
        if step.family:
            groups.append({(step.op, *pair) for pair in combinations_with_replacement(sorted(traits), 2)})
        wiring: Group = {(made_by[arg], place, kind) for place, arg in enumerate(step.args)}
        if step.out is None:  # a write in place must wait for whatever has read its target
            wiring.update((reader, "before", kind) for reader in read_by[step.args[0]])
        if wiring:  # `arange` may have no argument
            groups.append(wiring)
        for arg in step.args:
            read_by[arg].add(kind)
        made_by[step.out or step.args[0]] = kind
    return groups


def compile_cost(program: Program) -> float:
    cost = float(_PROGRAM_COST)
    for step, around in walk(program.steps):
        own = 1.0 if step.family else 0.6 * (step.op != "constant")
        for outer in around:
            own *= _CONTEXT_COST["derivative" if isinstance(outer, Derivative) else "vmap"]
        cost += own
    return cost


def _class_of(program: Program) -> str:
    kinds = {"derivative" if isinstance(step, Derivative) else step.family for step in program.operations()}
    return next((kind for kind in _CLASSES if kind in kinds), "indexing")


class ProgramPicker:
    """Keeps a draft if it scores among the best of the recent ones, so that batches compete with each other too.

    It competes only with those of its class, or cheap indexing would crowd out derivatives, vmap and products.
    """

    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        self._counts: Counter[object] = Counter()
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_SCORES))

    def _novelty(self, group: Group) -> float:
        return sum(float((1 + self._counts[feature]) ** -0.5) for feature in group) / len(group)

    def keeps(self, draft: Draft) -> bool:
        program, effort = draft.program, self.effort
        if len(program.operations()) > effort.operations:
            return False
        if effort.keep == 1:
            return True
        groups = feature_groups(draft.blank)
        cost = compile_cost(program) * _RECOMPILATIONS[draft.features.later_calls]
        score = sum(map(self._novelty, groups)) / cost**_LENGTH_PENALTY
        rivals = self._recent[_class_of(program)]
        rivals.append(score)
        if sum(other > score for other in rivals) >= effort.keep * len(rivals):
            return False
        self._counts.update(feature for group in groups for feature in group)
        return True


class SpellingPicker:
    """The default is what most users write, so it keeps a share. Otherwise the less often a spelling has met
    a step like this one, the likelier it is. One that seldom applies is thus taken when it does."""

    def __init__(self) -> None:
        self.rng = Random()
        self._counts: Counter[object] = Counter()

    def __call__(self, site: Site, default: Option, others: Options) -> Option:
        if self.rng.random() < _DEFAULT_SPELLING_SHARE:
            return default
        traits = [*attribute_traits(site.op), *(outer.op for outer in site.around), site.result.dtype]

        def features(option: Option) -> list[object]:
            return [(site.op.op, option[0], trait) for trait in traits]

        def weight(option: Option) -> float:
            novelty = sum(1 / (1 + self._counts[feature]) for feature in features(option))
            return float(novelty**_NOVELTY_POWER / (1 + self._counts[site.op.op, option[0]]) ** _RARITY_POWER)

        # Always taking the best would go round the spellings in one order, so some pairs of them would never meet.
        options = [default, *others]
        (option,) = self.rng.choices(options, list(map(weight, options)))
        self._counts.update([(site.op.op, option[0]), *features(option)])
        return option

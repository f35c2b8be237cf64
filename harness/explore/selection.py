"""Which programs and spellings a target spends its time on: those least like its earlier ones, for what they cost."""

import re
from collections import Counter, defaultdict, deque
from itertools import combinations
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
# These count only by themselves. Their pairs are so many that they would drown those of a step's options.
_UNPAIRED = re.compile("dtype=|index=|long|huge|empty|negative-axis|hinted|indexed|-family")
_FADING = 1.5  # how fast a feature loses its worth; above 1, one that is new outweighs many that are not
_PROGRAM_COST = 1  # in plain steps: passing arguments and checking results
_LENGTH_PENALTY = 1.5  # above 1, since in a long program one bug hides another, and reducing takes longer
_CONTEXT_COST = {"vmap": 1.5, "derivative": 2.0}
_CLASSES = ("loop", "attention", "derivative", "vmap", "order", "matmul")
# The compilations that a program takes on average, by what changes between its calls.
_RECOMPILATIONS = {"data": 1.0, "layout": 1.2, "size": 1.5}


def features_of(case: Case) -> list[object]:
    """For each step, what is special about it, and how it is wired to earlier steps."""
    features: list[object] = []
    made_by: dict[str, object] = defaultdict(lambda: "input")
    read_by: dict[str, list[object]] = defaultdict(list)
    for step, traits in step_traits(case, with_data=False):
        kind = (step.op, *sorted(trait for trait in traits if trait.startswith(_KIND_TRAITS)))
        if isinstance(step, Transform):
            made_by.update(zip(step.body.params, (made_by[arg] for arg in step.args), strict=False))
        options = sorted(trait for trait in traits if trait != step.op and not _UNPAIRED.search(trait))
        features += [(step.op, *pair) for pair in combinations(options, 2)]
        features += [(step.op, trait) for trait in sorted(traits) if step.family]
        features += [(made_by[arg], place, kind) for place, arg in enumerate(step.args)]
        if step.out is None:  # a write in place must wait for whatever has read its target
            features += [(reader, "before", kind) for reader in dict.fromkeys(read_by[step.args[0]])]
        for arg in step.args:
            read_by[arg].append(kind)
        made_by[step.out or step.args[0]] = kind
    return features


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

    def keeps(self, draft: Draft) -> bool:
        program, effort = draft.program, self.effort
        if len(program.operations()) > effort.operations:
            return False
        if effort.keep == 1:
            return True
        features = features_of(draft.blank)
        cost = compile_cost(program) * _RECOMPILATIONS[draft.features.later_calls]
        score = sum((1 + self._counts[feature]) ** -_FADING for feature in features) / cost**_LENGTH_PENALTY
        rivals = self._recent[_class_of(program)]
        rivals.append(score)
        if sum(other > score for other in rivals) >= effort.keep * len(rivals):
            return False
        self._counts.update(features)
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

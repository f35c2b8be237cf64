"""The rules on types, memory and size."""

import tracemalloc

import pytest

from oracles import caps
from oracles.case_file import parse_case
from oracles.errors import InputError
from oracles.ops import OPERATIONS
from oracles.ops.transform import Transform
from oracles.reference.rules import RULES
from tests.oracles.written_cases import PATH, body, program, step, typed

INPUTS = {"x": "float32[3,3]", "v": "float32[]", "i": "int64[2]", "k": "int64[]", "m": "bool[3] true=2", "b": "bool[]"}
VIEWS = [
    step("index", "y", "x", key=["1:", None]),
    step("index", "y", "x", key=[1, 2]),
    step("transpose", "y", "x", axes=[1, 0]),
]
COPIES = [
    step("copy", "y", "x"),
    step("flip", "y", "x"),
    step("take", "y", "x i"),
    step("index", "y", "x m", key=["@"]),
    step("assign", "y", "x v", key=[0]),
]
UNSPECIFIED = [
    step("reshape", "y", "x", shape=[9]),
    step("index", "y", "x", key=["::-1"]),
    step("index", "y", "x", key=[True]),
    step("take", "y", "x k"),
    step("window", "y", "x k", size=2),
    step("gather_nd", "y", "x i"),
    step("cast", "y", "x", dtype="float32"),
    step("detach", "y", "x"),
    step("einsum", "y", "x", equation="ij->ji"),
    step("vmap", "y", "x", in_axes=[0], body={"params": ["a"], "result": "a"}),
]


def fill(name, value="v"):
    return step("assign", None, f"{name} {value}", key=["..."])


def test_every_operation_has_a_meaning():
    plain = {name for name, kind in OPERATIONS.items() if not issubclass(kind, Transform)}
    assert RULES.keys() == plain - {"misuse"}


@pytest.mark.parametrize("made", VIEWS + COPIES)
def test_a_write_reaches_the_input_through_a_view_but_not_through_a_copy(made):
    assert typed(INPUTS, made, fill("y"), outputs="y").memory.written == {"x" if made in VIEWS else "y"}


@pytest.mark.parametrize("made", [*UNSPECIFIED, step("broadcast", "y", "x", shape=[2, 3, 3])])
@pytest.mark.parametrize("target", ["y", "part"])
def test_nothing_writes_to_a_broadcast_or_to_what_may_be_a_view(made, target):
    with pytest.raises(InputError, match="write to a copy"):
        typed(INPUTS, made, step("index", "part", "y", key=["..."]), fill(target))


@pytest.mark.parametrize("made", UNSPECIFIED)
def test_what_may_be_a_view_cannot_be_read_after_its_source_is_written(made):
    assert typed(INPUTS, fill("x"), made).memory.stale == set()
    with pytest.raises(InputError, match="since been written"):
        typed(INPUTS, made, fill("x"), outputs="y")
    with pytest.raises(InputError, match=r"steps\[3\].*since been written"):
        typed(INPUTS, made, step("index", "part", "y", key=["..."]), fill("x"), step("copy", "z", "part"))


def test_a_write_cannot_read_the_memory_that_it_writes():
    with pytest.raises(InputError, match="y shares memory with x"):
        typed(INPUTS, step("index", "y", "x", key=[0]), fill("x", "y"))
    with pytest.raises(InputError, match="v shares memory with x"):
        typed(INPUTS, fill("x"), buffers={"x": "both", "v": "both"})


@pytest.mark.parametrize("mask", ["m", "copied"])
def test_a_written_mask_has_lost_its_count(mask):
    with pytest.raises(InputError, match="needs a count"):
        typed(INPUTS, fill("m", "b"), step("copy", "copied", "m"), step("index", "y", f"x {mask}", key=["@"]))


def test_a_written_input_cannot_overlap_itself():
    call = {"inputs": {"v": 1}, "views": {"x": {"buffer": "base", "strides": [0]}}, "buffers": {"base": [0]}}
    content = {"format": 1, "program": program({"x": "int8[2]", "v": "int8[]"}, fill("x")), "calls": [call]}
    with pytest.raises(InputError, match="x overlaps itself"):
        parse_case(content, PATH)


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([step("copy", "x", "v")], "the name x is used twice"),
        ([step("copy", "y", "z")], "z is not defined"),
        ([step("copy", "y", "x v")], "takes 1 arguments, not 2"),
        ([step("copy", None, "x")], "needs `out`"),
        ([step("binary", "y", "x i", fn="add")], "dtypes differ"),
        ([step("flip", "y", "x", axis=2)], "axis 2 does not exist"),
        ([step("index", "y", "x", key=[3])], "index 3 is out of range"),
        ([step("take", "y", "x v")], "needs one integer index"),
        ([step("misuse", "y", "x i", mistake="read"), step("copy", "z", "x")], "must be the last step"),
        ([step("grad", "y", "x", body=body("a", step("copy", "r", "v")))], "v is not defined"),
        ([step("grad", "y", "x v", body=body("a w", fill("a", "w"), step("copy", "r", "a")))], "cannot write in place"),
        (
            [
                step(
                    "grad",
                    "y",
                    "x",
                    body=body(
                        "a",
                        step(
                            "grad",
                            "r",
                            "a",
                            body=body("c", step("grad", "d", "c", body=body("e", step("copy", "f", "e")))),
                        ),
                    ),
                )
            ],
            "only two deep",
        ),
        ([step("vmap", "y", "x i", in_axes=[0, 0], body={"params": ["a", "j"], "result": "a"})], "all of one size"),
        ([], "no outputs"),
    ],
)
def test_a_program_that_breaks_a_rule_is_refused(steps, complaint):
    with pytest.raises(InputError, match=complaint):
        typed(INPUTS, *steps)


def ones(name, *shape):
    return step("constant", name, dtype="float64", shape=list(shape), values=[1])


def nested(depth, source="x"):
    inner = nested(depth - 1, f"a{depth}") if depth > 1 else step("copy", "r", "a1")
    return step("vmap", f"y{depth}", source, in_axes=[0], body=body(f"a{depth}", inner))


def in_lanes(count, inner):
    """Run `inner` on the whole of `x`, as `a`, in each of `count` lanes."""
    return [ones("lanes", count), step("vmap", "y", "x lanes", in_axes=[None, 0], body=body("a lane", inner))]


SIDE = 2**11
TOO_LARGE = {
    "a constant": ([ones("x", SIDE, SIDE + 1)], "elements"),
    "an empty constant": ([ones("x", 0, 2**30, 2**30)], "elements"),
    "an intermediate": (
        [
            ones("a", 2**20, 1),
            ones("b", 2**20),
            step("binary", "c", "a b", fn="add"),
            step("reduce", "y", "c", fn="sum"),
        ],
        "c has more than",
    ),
    "the region of a write": (
        [
            ones("x", 2, SIDE),
            step("constant", "i", dtype="int8", shape=[2**20], values=[0]),
            ones("v"),
            step("put", "y", "x i v"),
        ],
        "region of step",
    ),
    "rank": ([ones("x", *[1] * caps.MAX_RANK), step("index", "y", "x", key=[None])], "more than 8 axes"),
    "a long shape": ([ones("x"), step("reshape", "y", "x", shape=[2**30] * 5000)], "at most 8"),
    "a long key": ([ones("x"), step("index", "y", "x", key=[True] * 99)], "at most 24"),
    "steps": ([ones(f"x{n}") for n in range(caps.MAX_STEPS + 1)], "more than 1024 steps"),
    "nesting": ([ones("x", 1, 1, 1, 1, 1), nested(caps.MAX_NESTING + 1)], "nest more than"),
    "many values": ([ones(f"x{n}", SIDE, SIDE) for n in range(17)], "elements in all"),
    "lanes": ([ones("x"), *in_lanes(2**20, step("copy", "r", "a"))], "steps over all lanes"),
    "Jacobian rows": (
        [ones("x", 2**20), step("jacobian", "y", "x", body=body("a", step("reduce", "r", "a", fn="sum")))],
        "steps over all lanes",
    ),
    "lanes in a derivative": (
        [
            ones("x", 2**15),
            step(
                "grad",
                "y",
                "x",
                body=body("a", step("vmap", "v", "a", in_axes=[0], body={"params": ["b"], "result": "b"})),
            ),
        ],
        "elements in all",
    ),
    "reads in lanes": ([ones("x", SIDE, SIDE), *in_lanes(1000, step("reduce", "r", "a", fn="sum"))], "steps read"),
    "products": ([ones("x", SIDE, SIDE), step("matmul", "y", "x x")], "products"),
    "products with a bias": ([ones("x", SIDE, SIDE), step("addmm", "y", "x x x")], "products"),
    "products in lanes": (
        [ones("x", 2**15), *in_lanes(1000, step("einsum", "r", "a a", equation="i,j->"))],
        "products",
    ),
    "a broadcast operand": (
        [ones("a", 1, 1024, 1024), ones("b", 1024, 1024, 1), step("matmul", "y", "a b")],
        "an operand broadcasts",
    ),
    "room for dropped indices": (
        [
            ones("x", 2**22, *[1] * 7),
            step("constant", "i", dtype="int8", shape=[8], values=[0]),
            step("gather_nd", "y", "x i", bounds="drop"),
        ],
        "too large for `bounds`",
    ),
}


def refusal(content):
    """The message, and the most memory in use on the way to it."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            parse_case(content, PATH)
        return str(caught.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("what", TOO_LARGE)
def test_a_program_past_a_cap_is_refused_before_anything_large_is_allocated(what):
    steps, complaint = TOO_LARGE[what]
    message, peak = refusal({"format": 1, "program": program({}, *steps), "calls": [{}]})
    assert complaint in message
    assert peak < 2**22


@pytest.mark.parametrize(
    ("later_shape", "count", "complaint"),
    [([1], caps.MAX_CALLS, "at most 64"), ([2**30], 1, "x: more than"), ([2**22], 40, "elements in all calls")],
)
def test_calls_past_a_cap_are_refused_before_anything_large_is_allocated(later_shape, count, complaint):
    first = {"views": {"x": {"buffer": "base", "strides": [0]}}, "buffers": {"base": [0]}}
    calls = [first, *[first | {"shapes": {"x": later_shape}}] * count]
    message, peak = refusal({"format": 1, "program": program({"x": "int8[1]"}, step("copy", "y", "x")), "calls": calls})
    assert complaint in message
    assert peak < 2**22


def test_an_embedding_lookup_of_a_realistic_size_is_within_the_caps():
    inputs = {"table": "float32[30000,128]", "ids": "int64[64,58]", "w": "float32[128,128]"}
    assert typed(inputs, step("take", "e", "table ids"), step("matmul", "y", "e w")).types["y"].shape == (64, 58, 128)

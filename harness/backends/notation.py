"""How a person writes a framework's tensors and settings in a script of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.backends.site import Target
from oracles.case import Case
from oracles.dtypes import DType
from oracles.tensor_type import Shape


@dataclass(frozen=True)
class Notation:
    """This one serves any back end, through the functions that its prelude defines."""

    target: Target
    case: Case
    prelude: str  # the framework's, without the mode's
    # A bare script leaves out the settings that are the plainest, and so takes the framework's own defaults.
    bare: bool

    def environment(self, of_workers: dict[str, str]) -> dict[str, str]:
        return of_workers

    def opening(self, code: str) -> tuple[list[str], list[str]]:
        """The imports, and the statements that come before `code`."""
        return [], [self.prelude.rstrip()]

    def literal(self, values: str, dtype: DType) -> str:
        """`values` is a Python number, or nested lists of them."""
        return self.from_numpy(f"np.array({values})", dtype)

    def from_numpy(self, array: str, dtype: DType) -> str:
        return f'to_tensor({array}, "{dtype}")'

    def filled(self, shape: Shape, value: str, dtype: DType) -> str:
        return self.from_numpy(f"np.full({shape}, {value})", dtype)

    def counting(self, start: int, stop: int, shape: Shape, dtype: DType) -> str:
        return self.from_numpy(f"np.arange({start}, {stop}){reshaping(shape)}", dtype)

    def computed(self, tensors: Sequence[str]) -> list[str]:
        """Statements that make a lazy framework compute them, and so raise or crash."""
        return []

    def to_numpy(self, tensor: str, dtype: DType) -> str:
        return f"to_numpy({tensor})"

    def has_dtype(self, tensor: str, dtype: DType) -> str:
        """A condition, and after a comma what to show if it is false."""
        return f'dtype_of({tensor}) == "{dtype}", dtype_of({tensor})'

    def address(self, tensor: str) -> str:
        return f"address_of({tensor})"


class CallNotation:
    """What a reproducer of `check` writes around a user's function. This one is NumPy's."""

    module = "np"
    tensor = "{}.astype({})"  # from a NumPy array and a dtype
    array = "np.asarray({}, float)"  # to one, in a dtype that holds any other
    seeding = ""  # takes the seed
    settings: tuple[str, ...] = ()  # statements for the top
    computing = ""  # takes results, and makes a lazy framework compute them

    def dtype(self, name: str) -> str:
        return "ml_dtypes.bfloat16" if (self.module, name) == ("np", "bfloat16") else f"{self.module}.{name}"

    def pulled_back(self, forward: list[str], sources: str, outputs: str, weights: str, returned: str) -> list[str]:
        """Where a derivative is taken of a function: statements that return `returned` and the first source's gradient.

        `forward` is the indented start of that function, and unpacks its parameter `sources`.
        """
        return []


def reshaping(shape: Shape) -> str:
    return f".reshape{shape}" if len(shape) > 1 else ""

"""What a call of a user's function must be like to meet a bug, as experiments have shown."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from oracles.function_case import CompilerOption, FunctionCase, Gradient, Layout

Feature = Literal["negative", "duplicates", "non-finite"]


class SizeRule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    over: int | None = None
    at_most: int | None = None
    multiple_of: PositiveInt = 1
    no_multiple_of: PositiveInt | None = None
    no_power_of_two: bool = False

    def holds(self, size: int) -> bool:
        return (
            (self.over is None or size > self.over)
            and (self.at_most is None or size <= self.at_most)
            and size % self.multiple_of == 0
            and (self.no_multiple_of is None or size % self.no_multiple_of != 0)
            and not (self.no_power_of_two and size.bit_count() == 1)
        )

    def __str__(self) -> str:
        if self.at_most is not None and self.at_most == (self.over or 0) + 1:
            return f"{self.at_most:,}"
        parts = {
            f"over {self.over or 0:,}": self.over is not None,
            f"at most {self.at_most or 0:,}": self.at_most is not None,
            "even" if self.multiple_of == 2 else f"a multiple of {self.multiple_of}": self.multiple_of > 1,
            "odd" if self.no_multiple_of == 2 else f"no multiple of {self.no_multiple_of}": self.no_multiple_of,
            "no power of two": self.no_power_of_two,
        }
        return " and ".join(words for words, applies in parts.items() if applies)


class Trigger(BaseModel):
    """Whatever it does not name made no difference. Of each list, any one will do."""

    model_config = ConfigDict(extra="forbid")

    sizes: dict[str, SizeRule] = {}
    choices: dict[str, list[str]] = {}
    layouts: dict[str, list[Layout]] = {}
    gradients: list[Gradient] = []
    data: dict[str, Feature] = {}
    after_another_call: bool = False
    option: CompilerOption = ""

    def is_met_by(self, case: FunctionCase) -> bool:
        """As far as a case tells, which has no data and may have followed another in its worker."""
        call = case.last
        return (
            all(name in call.sizes and rule.holds(call.sizes[name]) for name, rule in self.sizes.items())
            and all(call.choices.get(name) in texts for name, texts in self.choices.items())
            and all(call.layouts.get(path) in layouts for path, layouts in self.layouts.items())
            and (not self.gradients or call.gradient in self.gradients)
            and self.option in ("", call.option)
        )

    def widened_for(self, case: FunctionCase) -> "Trigger":
        """So that it is met by a case which has been reduced to the same bug."""
        call = case.last
        sizes = {name: rule for name, rule in self.sizes.items() if rule.holds(call.sizes[name])}
        choices = {name: texts for name, texts in self.choices.items() if call.choices[name] in texts}
        layouts = {
            path: list(dict.fromkeys([*each, call.layouts.get(path, each[0])])) for path, each in self.layouts.items()
        }
        option = self.option if call.option == self.option else ""
        return self.model_copy(update={"sizes": sizes, "choices": choices, "layouts": layouts, "option": option})

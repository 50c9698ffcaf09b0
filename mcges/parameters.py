"""What values an estimator's parameters may have, and the check of them before a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mcges.errors import InputError

# The types of parameters that many estimators take. A column is given by name or by position.
Columns = Sequence[str | int] | None
Arcs = Sequence[tuple[str | int, str | int]] | None
Costs = ArrayLike | Mapping[Any, Mapping[Any, float]] | None
Seed = int | np.random.RandomState | None


@dataclass(frozen=True)
class Rule:
    """Some allowed values, and the words for them. `a | b` allows those of both."""

    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.words}, or {other.words}", lambda v: self.allows(v) or other.allows(v))

    def check(self, name: object, value: Any) -> None:
        """Raise an `InputError` that names the parameter, unless the value is allowed."""
        if not self.allows(value):
            raise InputError(name, f" must be {self.words}, not {value!r:.60}.")


def whole(least: int, most: int = 2**31 - 1) -> Rule:
    """Allows the integers from `least` to `most`, both included."""
    words = f"a whole number from {least:,} to {most:,}"
    return Rule(words, lambda value: isinstance(value, Integral) and least <= int(value) <= most)


def number(least: float, most: float = np.inf, *, above: bool = False) -> Rule:
    """Allows finite numbers from `least` to `most`. With `above`, `least` itself is refused."""

    def allows(value: Any) -> bool:
        return least <= value <= most and value < np.inf and not (above and value == least)

    words = f"a number {'above' if above else 'from'} {least:g}"
    words += f" up to {most:g}" if most < np.inf else ""
    return Rule(words, lambda value: isinstance(value, Real) and allows(value))


def one_of(*names: str) -> Rule:
    """Allows just these strings."""
    words = f"one of {', '.join(map(repr, names))}"
    return Rule(words, lambda value: isinstance(value, str) and value in names)


def instance(words: str, *types: type) -> Rule:
    """Allows any value of these types. `words` describe them in a refusal."""
    return Rule(words, lambda value: isinstance(value, types))


NONE = Rule("None", lambda value: value is None)
BOOLEAN = instance("True or False", bool, np.bool_)
FUNCTION = Rule("a function", callable)
LIST = Rule("a list", lambda value: hasattr(value, "__len__") and not isinstance(value, str | dict))
SEED = whole(0, 2**32 - 1) | instance("a RandomState", np.random.RandomState) | NONE
JOBS = NONE | Rule("1 or more, or -1 for every core", lambda v: isinstance(v, Integral) and v != 0)


def count_jobs(jobs: int | None, unset: int = 1) -> int:
    """The cores that `jobs` stands for: -1 is all of them, -2 all but one, and None is `unset`."""
    from joblib import effective_n_jobs  # slow to import, and prediction needs none of it

    JOBS.check("jobs", jobs)
    return int(effective_n_jobs(unset if jobs is None else jobs))


class CheckedParameters:
    """An estimator that lists rules for its parameters. Those of its base classes apply too."""

    _rules: ClassVar[dict[str, Rule]] = {}

    def check_params(self) -> None:
        """Raise `InputError` for a parameter that is out of range, without fitting."""
        rules: dict[str, Rule] = {}
        for ancestor in reversed(type(self).__mro__):
            rules |= vars(ancestor).get("_rules", {})
        for name, rule in rules.items():
            if hasattr(self, name):  # a subclass need not take all that its base class does
                rule.check(f"The {name!r} parameter of {type(self).__name__}", getattr(self, name))

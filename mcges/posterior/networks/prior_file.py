"""The settings of a prior over networks, as a YAML file or a dictionary gives them."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from mcges.errors import InputError
from mcges.posterior.networks.prior import DEFAULT_MAX_PARENTS
from mcges.yaml_files import Place, Section, read_yaml, validate_arguments

VERSION = 1
MAX_STATEMENTS = 1000
ARROW = re.compile("(?<![<-])--?>|→")  # but not <->

PriorSource = str | Path | Mapping[str, Any] | None
Blame = Callable[[Place, str], InputError]
"""Makes the error for a fault at one place in the settings."""


def _listed(value: Any) -> Any:
    if value is None:
        return []
    names = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    if any(isinstance(name, bool | float) for name in names):
        raise ValueError("Put a name such as true or 1.50 in quotes, so that it stays as written.")
    return names


def _as_pair(arc: Any) -> Any:
    ends = [end.strip() for end in ARROW.split(arc)] if isinstance(arc, str) else arc
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise ValueError(f"Write an arc as 'parent -> child' or [parent, child], not {arc!r:.60}.")
    return ends


Names = Annotated[list[str], BeforeValidator(_listed)]
SomeNames = Annotated[Names, Field(min_length=1)]
ArcPattern = Annotated[tuple[SomeNames, SomeNames], BeforeValidator(_as_pair)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class SizeRule(Section):
    max_parents: Annotated[StrictInt, Field(ge=0)] | None = DEFAULT_MAX_PARENTS
    parent_sizes: list[Weight] | Literal["uniform"] | None = None
    arc_probability: Annotated[float, Field(gt=0, lt=1)] | None = None

    @field_validator("parent_sizes", mode="before")
    @classmethod
    def _weights_or_uniform(cls, sizes: Any) -> Any:
        if isinstance(sizes, str) and sizes.lower() == "uniform":
            return "uniform"
        if isinstance(sizes, str | Mapping | int | float):
            raise ValueError(
                "parent_sizes is 'uniform', or the weights of 0, 1, 2... parents, as in [4, 2, 1]. "
                f"It cannot be {sizes!r:.60}."
            )
        return sizes

    @model_validator(mode="after")
    def _one_preference(self) -> Self:
        if self.parent_sizes is not None and self.arc_probability is not None:
            raise ValueError("Give parent_sizes or arc_probability, not both.")
        return self

    @property
    def has_preference(self) -> bool:
        return self.parent_sizes is not None or self.arc_probability is not None


class Statement(Section):
    between: SomeNames
    and_: SomeNames = Field(alias="and")
    given: Names = Field(default_factory=list)


class PriorSettings(SizeRule):
    version: StrictInt = VERSION
    ordering: list[SomeNames] = Field(default_factory=list)
    required: list[ArcPattern] = Field(default_factory=list)
    forbidden: list[ArcPattern] = Field(default_factory=list)
    orphans: Names = Field(default_factory=list)
    independent: list[Statement] = Field(default_factory=list, max_length=MAX_STATEMENTS)
    variables: dict[str, SizeRule] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, content: Any) -> Any:
        """Checked first, as a later version would have keys that this one does not know."""
        if isinstance(content, dict) and content.get("version", VERSION) != VERSION:
            raise ValueError(
                f"This prior has version {content['version']!r}, and this mcges reads version "
                f"{VERSION}. Upgrade mcges, or correct the version."
            )
        return content

    @field_validator("ordering", "required", "forbidden", "independent", mode="before")
    @classmethod
    def _blank_is_empty(cls, entries: Any) -> Any:
        return [] if entries is None else entries

    @field_validator("variables", mode="before")
    @classmethod
    def _blank_has_no_rules(cls, rules: Any) -> Any:
        return {} if rules is None else rules


def read_settings(source: PriorSource) -> tuple[PriorSettings, Blame]:
    """The settings in a YAML file or a dictionary. None gives the default prior."""
    if isinstance(source, str | Path):
        file = read_yaml(source)
        return file.validate(PriorSettings), file.error
    if source is not None and not isinstance(source, Mapping):
        raise InputError(f"A prior is a path, a dictionary or a function, not {source!r:.60}.")

    def blame(place: Place, problem: str) -> InputError:
        return InputError(f"In the prior: {problem}")

    try:
        return validate_arguments(PriorSettings, dict(source or {})), blame
    except InputError as error:
        raise InputError("In the prior: ", error) from None

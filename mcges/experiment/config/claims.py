"""What a config may claim about its results. `experiment/claims/` judges each kind of check."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mcges.assessment.measures import MEASURES
from mcges.errors import suggest
from mcges.yaml_files import Section


def as_list(value: Any) -> Any:
    """`drop: id` means `drop: [id]`."""
    return [value] if isinstance(value, str | int | float) else value


def _check_measure(typed: str) -> str:
    name = typed.lower().replace("-", "_").replace(" ", "_")
    if name not in MEASURES:
        raise ValueError(f"Unknown measure {typed!r}. {suggest(name, MEASURES)}")
    return name


MeasureName = Annotated[str, AfterValidator(_check_measure)]
Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Margin = Annotated[float, Field(ge=0, lt=1)]


class _Check(Section):
    """Of several in `method`, each data set takes its best."""

    method: Names
    datasets: Names

    @property
    def names(self) -> list[str]:
        """Every method that the check speaks of."""
        return [*self.method, *getattr(self, "against", ())]

    @model_validator(mode="after")
    def _check_names_differ(self) -> Self:
        for names in (self.names, self.datasets):
            if repeated := [name for at, name in enumerate(names) if name in names[:at]]:
                raise ValueError(f"This check names {repeated[0]!r} twice. Keep one.")
        return self


class _Comparison(_Check):
    """`measure` is by default that of the config that makes the claim."""

    against: Names
    measure: MeasureName | None = None


class Better(_Comparison):
    """On each data set, the method is better than each rival.

    Where it is not, ruling out a gain as large as `margin` refutes the claim.
    """

    test: Literal["better"]
    margin: Margin = 0.01


class NoDifference(_Comparison):
    """On each data set, the method is within `margin` of each rival."""

    test: Literal["no_difference"]
    margin: Margin = 0.01


class NoAdvantage(_Comparison):
    """Across the data sets, the method gains less than `margin` over each rival."""

    test: Literal["no_advantage"]
    margin: Margin = 0.01


class _Measured(_Check):
    """`steps` is how many of a search's iterations the `states` are counted over."""

    measure: Literal["accuracy", "arcs", "all_arcs", "features_used", "states"]
    steps: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.steps and self.measure != "states":
            raise ValueError("'steps' applies only to the measure 'states'.")
        return self


class Typical(_Measured):
    """A figure from a single fit is one that the folds give too."""

    test: Literal["typical"]
    value: Number


class Ratio(_Measured):
    """The method's measure, divided by each rival's, lies between two bounds."""

    test: Literal["ratio"]
    against: Names
    between: tuple[Number, Number]

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.between[0] >= self.between[1]:
            raise ValueError("'between' needs a lower bound and then a higher one.")
        return self


Check = Better | NoDifference | NoAdvantage | Typical | Ratio
_TESTS = [get_args(kind.model_fields["test"].annotation)[0] for kind in get_args(Check)]


def _check_test(check: Any) -> Any:
    if not isinstance(check, dict):
        return check
    if "test" not in check:
        raise ValueError(f"Each check needs a 'test'. {suggest('', _TESTS)}")
    if check["test"] not in _TESTS:
        raise ValueError(f"Unknown test {check['test']!r}. {suggest(check['test'], _TESTS)}")
    return check


class Claim(Section):
    """A statement, which holds if all of its checks do. `where` is its place in a publication."""

    says: str = Field(min_length=1)
    where: str = ""
    checks: list[Annotated[Check, Field(discriminator="test"), BeforeValidator(_check_test)]] = (
        Field(min_length=1)
    )

    def by(self, measure: str) -> Self:
        """The claim, with this measure for each comparison that names none."""
        checks = [c.model_copy(update={"measure": c.measure or measure}) for c in self.checks]
        return self.model_copy(update={"checks": checks})


def sets_needing_states(claims: list[Claim], method: str) -> frozenset[str]:
    """The data sets on which some claim asks for this method's states."""
    return frozenset(
        dataset
        for claim in claims
        for check in claim.checks
        if isinstance(check, _Measured) and check.measure == "states" and method in check.names
        for dataset in check.datasets
    )

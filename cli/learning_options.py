"""The options that `fit` and `compare` share."""

import json
from typing import TYPE_CHECKING, Any

import click

from .protocol_options import split_options
from .table_options import table_options, together, weight_options

if TYPE_CHECKING:
    from mcges.api.methods import Knowledge

SCORES = ("accuracy", "balanced_accuracy", "log_likelihood", "cost", "bic", "bdeu")
_FROM_PYTHON = {"None": "null", "True": "true", "False": "false"}


def _params(_context: click.Context, _option: Any, given: tuple[str, ...]) -> dict[str, Any]:
    params = {}
    for pair in given:
        name, _, text = pair.partition("=")
        if not (name and text):
            raise click.BadParameter(f"{pair!r} should be a name, '=' and a value, as in alpha=2.")
        try:
            params[name] = json.loads(_FROM_PYTHON.get(text, text))
        except ValueError:
            params[name] = text
    return params


def _entries(text: str) -> list[str]:
    """Semicolons may part them, for decimal commas and for values that hold a comma."""
    return [entry.strip() for entry in text.split(";" if ";" in text else ",") if entry.strip()]


def _values_by_column(
    _context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[list[str]]]:
    """A value may hold an equals sign, as <=50K does."""
    by_column: dict[str, list[list[str]]] = {}
    for pair in given:
        name, _, text = pair.partition("=")
        if not (name and _entries(text)):
            example = option.metavar
            raise click.BadParameter(f"{pair!r} needs a column, '=' and values, as in {example}.")
        by_column.setdefault(name, []).append(_entries(text))
    return by_column


def _orders(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    by_column = _values_by_column(context, option, given)
    if twice := [name for name, orders in by_column.items() if len(orders) > 1]:
        raise click.BadParameter(f"{twice[0]!r} is given two orders. Keep one.")
    return {name: order for name, (order,) in by_column.items()}


def _numbers_by_column(
    _context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    """Special codes that name no column are for every one, and go under an empty name."""
    by_column: dict[str, list[str]] = {}
    for pair in given:
        name, _, text = pair.rpartition("=")
        numbers, is_for_all = _entries(text), option.name == "special" and "=" not in pair
        if not ((name or is_for_all) and numbers):
            example = str(option.metavar).replace("[COL=]", "COL=").replace("COL", "age")
            raise click.BadParameter(f"{pair!r} needs a column, '=' and numbers, as in {example}.")
        by_column.setdefault(name, []).extend(numbers)
    return by_column


def _numbers(flag: str, metavar: str, purpose: str) -> Any:
    return click.option(
        flag, multiple=True, metavar=metavar, callback=_numbers_by_column, help=purpose
    )


def _direction(flag: str, never: str) -> Any:
    purpose = f"Columns along which the positive class's probability never {never}."
    return click.option(flag, multiple=True, metavar="COLS", help=purpose)


def _arc(flag: str, name: str, purpose: str) -> Any:
    return click.option(flag, name, nargs=2, multiple=True, metavar="PARENT CHILD", help=purpose)


learning_options = together(
    click.option(
        "--positive",
        metavar="LABEL",
        help="The class to find, such as bad. Usual pairs, such as 0/1 and no/yes, need none.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="Decides the folds.  [default: 0]",
    ),
    click.option(
        "--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
    ),
    click.option("--groups", metavar="COL", help="Rows with the same value share a fold."),
    weight_options,
    click.option("--balanced", is_flag=True, help="Predict as if all classes were equally common."),
    split_options,
    _direction("--increasing", "falls"),
    _direction("--decreasing", "rises"),
    _numbers("--cuts", "COL=18,25,65", "Cut this column at exactly these numbers."),
    _numbers(
        "--special",
        "[COL=]-9,-8",
        "Codes that are values of their own, outside the order. Without COL, wherever they occur.",
    ),
    click.option(
        "--order",
        multiple=True,
        metavar="COL=low,medium,high",
        callback=_orders,
        help="All of this column's categories, from lowest to highest.",
    ),
    click.option(
        "--pool",
        multiple=True,
        metavar="COL=a,b,c",
        callback=_values_by_column,
        help="Values of this column that count as one. Use ; between them if one holds a comma.",
    ),
    click.option(
        "--max-features", type=click.IntRange(min=1), metavar="N", help="The most features to use."
    ),
    click.option(
        "--max-bins", type=click.IntRange(min=2), metavar="N", help="The most bins of a feature."
    ),
    click.option(
        "--min-bin", type=click.IntRange(min=1), metavar="N", help="The fewest rows in an interval."
    ),
    click.option(
        "--score",
        "scoring",
        type=click.Choice(SCORES, case_sensitive=False),
        help="What the search improves.",
    ),
    click.option(
        "--cost",
        "costs",
        type=(str, str, float),
        multiple=True,
        metavar="TRUE PREDICTED COST",
        help="The cost of one kind of error; others cost 1. Predictions minimise it.",
    ),
    click.option(
        "--max-parents",
        type=click.IntRange(min=0),
        metavar="N",
        help="The most features that a feature may depend on.",
    ),
    _arc("--require-arc", "required_arcs", "An arc that the network must have."),
    _arc("--forbid-arc", "forbidden_arcs", "An arc that it must not have."),
    click.option(
        "--require-feature",
        "keep_features",
        multiple=True,
        metavar="COLS",
        help="Features that the search must not drop.",
    ),
    click.option(
        "--augmented-naive-bayes",
        is_flag=True,
        help="Use every feature, as a child of the class.",
    ),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_params,
        help="Any other parameter of the estimator.",
    ),
    table_options,
)


def take_knowledge(options: dict[str, Any]) -> "Knowledge":
    """Remove the options that are for the estimator, leaving those for `load_table`."""
    from mcges.api.methods import Knowledge

    return Knowledge(**{name: options.pop(name) for name in Knowledge.__dataclass_fields__})

"""The options that `fit` and `compare` share."""

import json
from typing import TYPE_CHECKING, Any

import click

from .protocol_options import split_options
from .table_options import table_options, together

if TYPE_CHECKING:
    from mcges.api.knowledge import Knowledge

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


def _arc(flag: str, name: str, purpose: str) -> Any:
    return click.option(flag, name, nargs=2, multiple=True, metavar="PARENT CHILD", help=purpose)


learning_options = together(
    click.option(
        "--positive",
        metavar="LABEL",
        help="The class that matters most, such as bad.  [default: the second of two]",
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
    split_options,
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
    from mcges.api.knowledge import Knowledge

    return Knowledge(**{name: options.pop(name) for name in Knowledge.__dataclass_fields__})

"""Explaining, drawing and exporting a fitted classifier: what `explain` and `show` do."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from mcges.errors import InputError
from mcges.files import write_file
from mcges.model.base import Model
from mcges.model.estimator import BaseClassifier
from mcges.model.explain.explanation import Explanation, explain_row
from mcges.model.export.networks import to_bif, to_dot, to_xmlbif
from mcges.tables.encoding.inputs import as_fitted_frame

EXPORTERS: dict[str, Callable[[Model], str]] = {
    ".dot": to_dot,
    ".gv": to_dot,
    ".bif": to_bif,
    ".xml": to_xmlbif,
    ".bifxml": to_xmlbif,
    ".xmlbif": to_xmlbif,
}


def explain(
    classifier: BaseClassifier, X: Any, row: int = 0, *, label: Any = None, against: Any = None
) -> Explanation:
    """Each family's exact contribution to the log-odds of the row at position `row` of X.

    The odds are those of the class `label` against the class `against`. By default these are the
    prediction and the likeliest other class.
    """
    model = _model_of(classifier)
    frame = as_fitted_frame(classifier, X, model.columns)
    if not -len(frame) <= row < len(frame):
        raise InputError(f"X has no row at position {row}. Give one from 0 to {len(frame) - 1}.")
    return explain_row(model, frame.iloc[[row]], label, against)


def export(subject: BaseClassifier | Explanation, path: str | Path) -> None:
    """Write a classifier as .svg, .png, .dot, .bif or .xml, or an explanation as .svg or .png."""
    suffix = Path(path).suffix.lower()
    if isinstance(subject, Explanation) or suffix in (".svg", ".png"):
        _draw(subject, path)
    elif suffix in EXPORTERS:
        write_file(path, EXPORTERS[suffix](_model_of(subject)))
    else:
        raise InputError(
            f"Cannot export to {path}. End the name in .svg, .png, .dot, .bif or .xml."
        )


def _draw(subject: BaseClassifier | Explanation, path: str | Path) -> None:
    # matplotlib is slow to import, and text needs none of it.
    from mcges.model.drawing.figures import save_figure
    from mcges.model.explain.waterfall import draw_explanation

    if isinstance(subject, Explanation):
        save_figure(draw_explanation(subject), path)
    else:
        save_figure(_model_of(subject).description.figure(), path)


def _model_of(classifier: BaseClassifier) -> Model:
    if not isinstance(classifier, BaseClassifier):
        raise InputError(
            f"A {type(classifier).__name__} is not one of mcges's classifiers. "
            "Of a pipeline, pass the last step; of a search, its best_estimator_."
        )
    check_is_fitted(classifier, "model_")
    return classifier.model_

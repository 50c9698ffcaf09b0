"""Refusing, before the first fit, what could not be fitted, tuned or measured."""

import warnings

from sklearn.utils.validation import has_fit_parameter

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.errors import InputError, McgesWarning
from mcges.experiment.config.methods import Method
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.fitting import give_positive
from mcges.experiment.execution.fold_data import Fold
from mcges.experiment.execution.tuning import inner_folds


def check_method(method: Method, measure: str) -> None:
    """Refuse a method that cannot give the measure, and warn of a setting that it ignores."""
    if method.settings.get("standardize") and not method.is_outside:
        message = f"Method {method.name!r} reads the table itself, so 'standardize' has no effect."
        warnings.warn(message, McgesWarning, stacklevel=2)
    for candidate in method.candidates or [method]:
        if measure in NEED_PROBABILITIES and not hasattr(candidate.build(), "predict_proba"):
            raise InputError(
                f"Method {method.name!r} gives no probabilities, so it has no "
                f"{MEASURES[measure].title}. Choose another measure, or leave the method out."
            )


def check_dataset(dataset: Dataset, methods: list[Method]) -> None:
    place, evaluation = f"Data set {dataset.name!r}", dataset.evaluation
    folds = [Fold(dataset, dataset.fold_of[0], n) for n in range(dataset.fold_of[0].max() + 1)]
    if dataset.split != "folds" and not folds[0].has_two_classes(folds[0].train):
        raise InputError(
            f"{place} has only one class in the first rows to train on. "
            + ("Ask for fewer folds." if dataset.split == "time" else "Add rows of another.")
        )
    if evaluation.measure == "auc" and not any(fold.has_two_classes(fold.test) for fold in folds):
        raise InputError(
            f"{place} has no test fold with two classes, so it has no AUC. "
            "Ask for fewer folds, or choose another measure."
        )
    for method in methods:
        if method.candidates and not inner_folds(folds[0]):
            raise InputError(
                f"{place} has too few rows, groups or times to tune {method.name!r} inside a "
                "training fold. Change the number of folds, or remove 'tune'."
            )
        if dataset.weights is not None and not has_fit_parameter(method.build(), "sample_weight"):
            raise InputError(f"{place} has weights, which {method.name!r} cannot use. Remove one.")
        _check_parameters(method, folds[0], place)
        nominal = dataset.table.features.select_dtypes("category").columns
        if method.settings.get("input") == "native" and len(nominal) and _wants_numbers(method):
            raise InputError(
                f"{place} has categories, as in {nominal[0]!r}, and {method.name!r} takes only "
                "numbers. Remove its 'input', and it gets them one-hot."
            )


def _check_parameters(method: Method, fold: Fold, place: str) -> None:
    estimator = method.build()
    if hasattr(estimator, "check_against"):
        try:
            training = fold.encoded(estimator.nominal, estimator.missing).training
            give_positive(estimator, fold.dataset, training.classes)
            estimator.check_against(training)
        except InputError as error:
            raise InputError(f"{place}, method {method.name!r}: ", error) from error


def _wants_numbers(method: Method) -> bool:
    """Of another library's classifiers, nothing is known before they fit."""
    is_scikit_learns = method.estimator_class.__module__.startswith("sklearn.")
    return is_scikit_learns and not method.settings["params"].get("categorical_features")

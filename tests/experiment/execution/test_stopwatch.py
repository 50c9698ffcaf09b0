"""Start-up is charged to no method. The clock here is made up, so nothing depends on timing."""

import pytest

from mcges import cross_validate, load_dataset
from mcges.experiment.execution import stopwatch


@pytest.mark.parametrize(
    ("start_up", "expected", "n_fits"), [(1.0, [0.1] * 6, 8), (5.0, [5.1, *[0.1] * 5], 7)]
)
@pytest.mark.parametrize("methods", [["NB", "TAN"], ["TAN", "NB"]])
def test_a_first_fit_is_timed_again_unless_it_is_long(
    monkeypatch, methods, start_up, expected, n_fits
):
    fits = []

    def slow_at_first(fit, threads):
        fits.append(fit())
        return 0.1 + start_up * (len(fits) == 1)

    monkeypatch.setattr(stopwatch, "_warm", set())
    monkeypatch.setattr(stopwatch, "seconds_to", slow_at_first)
    results = cross_validate(load_dataset("iris"), methods, folds=3, jobs=1)
    assert results.folds["fit_seconds"].tolist() == pytest.approx(expected)
    assert len(fits) == n_fits

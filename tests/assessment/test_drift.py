"""Noticing that rows have moved, or that they are the training rows."""

import numpy as np
import pytest

from mcges.assessment.drift import Shift
from mcges.assessment.fingerprint import Fingerprint, row_hashes
from mcges.assessment.spread import Spread


def verdict(before, after):
    spread = Spread.of(before)
    return Shift("x", [], spread.rows, spread.count(after)).verdict


def test_the_index_is_the_usual_one():
    shift = Shift("x", ["a", "b", "c"], np.array([500, 500, 0]), np.array([70, 30, 0]))
    assert shift.psi == pytest.approx(0.2 * np.log(0.7 / 0.5) - 0.2 * np.log(0.3 / 0.5))
    assert (shift.verdict, shift.largest_change()) == ("some shift", ("a", 0.5, 0.7))


def test_a_shift_is_noticed_and_a_small_sample_is_not_taken_for_one():
    random = np.random.default_rng(0)
    before = random.normal(size=2_000)
    assert verdict(before, random.normal(0.8, 1, 500)) == "large shift"
    assert verdict(before, np.where(before > 0.5, np.nan, before)) == "large shift"
    assert verdict(before, random.normal(size=500)) == "stable"
    assert sum("shift" in verdict(before, random.normal(size=40)) for _ in range(200)) <= 6


def test_a_number_that_is_mostly_at_its_top_still_has_a_cut():
    assert Spread.of(np.array([0.0] * 3 + [1.0] * 97)).rows.tolist() == [3, 97, 0]
    assert Spread.of(np.full(5, np.nan)).rows.tolist() == [0, 5]


@pytest.mark.parametrize("rows", [1_000, 20_000])
def test_training_rows_are_recognised_whole_or_in_part(rows):
    numbers = np.random.default_rng(0).normal(size=(2, 2 * rows))
    hashes = row_hashes(numbers, truth := np.arange(2 * rows) % 2)
    known, error = Fingerprint.of(hashes[:, :rows]), 3 * (10 / rows) ** 0.5
    assert known.overlap(hashes[:, :rows][:, ::-1]) == 1
    assert known.overlap(hashes[:, : rows // 2]) == pytest.approx(1, abs=error)
    assert known.overlap(hashes) == pytest.approx(0.5, abs=error)
    assert known.overlap(hashes[:, rows:]) == 0
    assert known.overlap(row_hashes(np.nextafter(numbers[:, :rows], 9), truth[:rows])) == 1


@pytest.mark.parametrize("n_features", [3, 8, 11])
def test_rows_that_repeat_by_chance_are_not_taken_for_training_rows(n_features):
    for seed in range(20):
        *states, truth = np.random.default_rng(seed).integers(0, 2, (n_features, 1_500), np.int32)
        training, new = np.split(row_hashes(states, truth), [1_000], axis=1)
        known = Fingerprint.of(training)
        assert (known.overlap(new), known.overlap(training)) == (0, 1)

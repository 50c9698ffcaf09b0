"""Noticing that rows have moved, or that they are the training rows."""

import numpy as np
import pytest

from mcges.assessment.drift import Shift
from mcges.assessment.fingerprint import Fingerprint, row_hashes
from mcges.assessment.intervals import Verdict
from mcges.assessment.spread import Spread
from tests.assessment.simulated import ages, number_counter, zeros


def drift(before, after, special=()):
    return number_counter(before, after, special).result()


def test_the_index_is_the_usual_one():
    shift = Shift("x", ["a", "b", "c"], np.array([500, 500, 0]), np.array([70, 30, 0]))
    assert shift.psi == pytest.approx(0.2 * np.log(0.7 / 0.5) - 0.2 * np.log(0.3 / 0.5))
    assert (shift.differs(0.01), shift.largest_change()) == (True, ("b", 0.5, 0.3))
    emptied = Shift("x", ["a", "b", "c"], np.array([100, 400, 500]), np.array([0, 650, 350]))
    assert emptied.largest_change() == ("a", 0.1, 0)
    assert Spread.of(np.arange(1_000.0)).rows.tolist() == [100] * 10 + [0]


def test_a_shift_is_noticed_and_few_rows_prove_nothing():
    random = np.random.default_rng(0)
    before = random.normal(size=2_000)
    assert drift(before, random.normal(0.8, 1, 500)).has_shifted
    assert drift(before, np.where(before > 0.5, np.nan, before)).has_new_values
    assert drift(before, random.normal(size=500)).verdict == Verdict.SOUND
    assert {drift(before, before[:rows]).verdict for rows in (0, 40)} == {Verdict.UNDECIDED}


@pytest.mark.parametrize("special", [(-9.0, -8.0), ()])
def test_codes_that_swap_their_shares_have_moved(special):
    ordinary = np.arange(910) / 10
    before, after = (np.append(ordinary, np.repeat([-9, -8], n)) for n in ([80, 10], [10, 80]))
    found = drift(before, after, special)
    assert found.has_shifted
    if special:
        assert (found.shift.psi, found.spread.low) == (pytest.approx(0.14 * np.log(8)), 0)


def test_a_change_of_unit_shows_beside_a_spike_of_zeros():
    amounts = zeros(np.random.default_rng(0), 10_000, share=0.99)
    found = drift(amounts, amounts / 100)
    assert (found.has_shifted, found.outside, found.verdict) == (False, 0, Verdict.FAULT)


def test_a_far_code_in_a_few_of_many_rows_is_named():
    random = np.random.default_rng(0)
    found = drift(ages(random, 500), np.append(ages(random, 100_000), [999] * 20))
    assert (found.has_left_range, found.far) == (True, {999: 20})


def test_batches_and_counts_give_the_figures_of_all_the_rows_at_once():
    random = np.random.default_rng(0)
    before, after = ages(random, 500), np.append(ages(random, 500), [999, np.nan])
    whole, counter = drift(before, np.tile(after, 3)), number_counter(before, after)
    counter.add(after, np.full(len(after), 2.0))
    parts = counter.result()
    assert (parts.shift.psi, parts.outside, parts.far) == (whole.shift.psi, 3, whole.far)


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

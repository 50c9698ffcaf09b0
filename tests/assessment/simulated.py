"""Tables whose truth is known, on which to count how often each verdict is given."""

from collections import Counter

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from mcges.assessment.drift import CategoryCounter, NumberCounter, drifts_of
from mcges.assessment.intervals import worst_of
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality
from mcges.assessment.spread import Spread
from mcges.assessment.subgroups import Evenness

SPREAD = 1.3  # of the stated log-odds, which gives an AUC near 0.8


def rates(verdict_of, tables):
    """The share of the tables that get each verdict. `verdict_of` takes a random generator."""
    random = np.random.default_rng(0)
    found = Counter(verdict_of(random) for _ in range(tables))
    return Counter({verdict: count / tables for verdict, count in found.items()})


def stated_for(random, rows, rate):
    return expit(random.normal(1.3 * logit(rate), SPREAD, rows))


def drawn(random, stated, true, weighted=False, threshold=0.5):
    truth = (random.random(len(stated)) < true).astype(int)
    weights = random.lognormal(0, 0.8, len(stated)) if weighted else None
    return Predictions(truth, (stated >= threshold) * 1, np.c_[1 - stated, stated], weights)


def with_mean(log_odds, mean):
    return expit(log_odds + brentq(lambda by: expit(log_odds + by).mean() - mean, -9, 9, xtol=1e-4))


def wavy(stated, factor):
    """Odds that are off by this factor, up and down in turn along the scores."""
    order = np.argsort(stated)
    places = np.empty(len(stated))
    places[order] = np.cumsum((stated * (1 - stated))[order])
    signs = np.array([1, -1, -1, 1, 1, -1, -1, 1, 1, -1])[
        (9.999 * places / places.max()).astype(int)
    ]
    return with_mean(logit(stated) + np.log(factor) * signs, stated.mean())


# Each gives the true probabilities, for a fault that is just as large as its margin.
MISCALIBRATIONS = {
    "too low": lambda p: with_mean(logit(p), 1.1 * p.mean()),
    "too high": lambda p: with_mean(logit(p), 0.9 * p.mean()),
    "too extreme": lambda p: with_mean(0.8 * logit(p), p.mean()),
    "too timid": lambda p: with_mean(1.25 * logit(p), p.mean()),
    "wavy": lambda p: wavy(p, 1.25),
}


def several_classes(random, rows, weighted=False, rare_times=1.0):
    """Of four classes, the first is rare, and occurs `rare_times` as often as is stated."""
    stated = softmax(random.normal([-1.5, 0.5, 0.5, 0], 1, (rows, 4)), axis=1)
    first = with_mean(logit(stated[:, 0]), rare_times * stated[:, 0].mean())
    true = np.c_[first, stated[:, 1:] * np.c_[(1 - first) / (1 - stated[:, 0])]]
    truth = (true.cumsum(axis=1)[:, :-1] < random.random((rows, 1))).sum(axis=1)
    weights = random.lognormal(0, 0.8, rows) if weighted else None
    return Predictions(truth, stated.argmax(axis=1), stated, weights)


def evenness(given, n_groups, positive=1):
    """The rows are dealt in turn, so the group "0" has every nth."""
    overall, rows = Quality(given, positive), np.arange(len(given.truth))
    return Evenness.of({str(g): overall.subgroup(rows[g::n_groups]) for g in range(n_groups)})


def with_weak_group(random, given, n_groups, measure, margins=1.0):
    """The group "0" falls behind by so many margins, in expectation."""
    truth, predicted, stated = given.truth, given.predicted.copy(), given.probabilities[:, 1].copy()
    luck, own = random.random(len(truth)), np.arange(len(truth)) % n_groups == 0
    flagged = stated * predicted
    if measure == "recall":  # some alarms are dropped, right and wrong alike
        predicted[own & (luck < margins * 0.1 * stated.sum() / flagged.sum())] = 0
    elif measure == "precision":  # false alarms are added
        hits, alarms = flagged.sum(), predicted.sum()
        extra = hits / (hits / alarms - margins * 0.1) - alarms
        predicted[own & (truth == 0) & (luck < extra / ((1 - stated) @ (1 - predicted)))] = 1
    elif measure == "auc":  # some rows get another's score
        part = margins * 0.05 / (Quality(given, 1).threshold_curve(1).auc - 0.5)
        stated = np.where(own & (luck < part), random.permutation(stated), stated)
    elif measure == "level":
        stated[own] = with_mean(logit(stated[own]), stated[own].mean() / (1 + margins * 0.2))
    else:
        stated[own] = with_mean(logit(stated[own]) * (1 + margins / 3), stated[own].mean())
    return Predictions(truth, predicted, np.c_[1 - stated, stated], given.weights)


def number_counter(before, after, special=()):
    spread = Spread.of(before, special=special)
    counter = NumberCounter("x", list(map(str, range(len(spread.rows)))), spread)
    counter.add(after)
    return counter


def category_counter(before, after):
    values, rows = np.unique(before, return_counts=True)
    counter = CategoryCounter("x", [*map(str, values), "unseen"], rows)
    counter.add(np.where(np.isin(after, values), np.searchsorted(values, after), -1))
    return counter


def zeros(random, rows, share=0.93):
    return random.lognormal(5, 1, rows).round(2) * (random.random(rows) > share)


def coded(random, rows, shares=(0.08, 0.01)):
    codes = random.choice([-9, -8, 0], rows, p=[*shares, 1 - sum(shares)])
    return np.where(codes, codes, random.integers(0, 100, rows)).astype(float)


def ages(random, rows):
    return random.integers(18, 80, rows).astype(float)


NUMBERS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "long tail": lambda random, rows: random.lognormal(0, 2, rows).round(1),
    "visits": lambda random, rows: random.poisson(1.5, rows).astype(float),
    "zeros": zeros,
    "coded": coded,
    "ages": ages,
}
CATEGORIES = {
    "rare flag": lambda random, rows: random.random(rows) < 0.01,
    "towns": lambda random, rows: np.minimum(random.zipf(2.2, rows), 500),
    "regions": lambda random, rows: random.integers(0, 12, rows),
}


def drift_verdict(random, training, new):
    """Of a table with every kind of feature, none of which has moved."""
    counters = [number_counter(f(random, training), f(random, new)) for f in NUMBERS.values()]
    counters += [category_counter(f(random, training), f(random, new)) for f in CATEGORIES.values()]
    return worst_of(drift.verdict for drift in drifts_of(counters))


# Each is a number in training and now. The first three lie on their margins.
DRIFTS = {
    "mean": (NUMBERS["normal"], lambda random, rows: random.normal(0.325, 1, rows)),
    "flag": (
        lambda random, rows: (random.random(rows) < 0.1) * 1.0,
        lambda random, rows: (random.random(rows) < 0.213) * 1.0,
    ),
    "range": (
        ages,
        lambda random, rows: np.where(random.random(rows) < 0.05, 85, ages(random, rows)),
    ),
    "codes": (coded, lambda random, rows: coded(random, rows, (0.01, 0.08))),
    "zeros times 100": (zeros, lambda random, rows: 100 * zeros(random, rows)),
    "zeros over 100": (zeros, lambda random, rows: zeros(random, rows) / 100),
}

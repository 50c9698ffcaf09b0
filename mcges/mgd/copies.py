"""Copies and near copies of a column, of which only one gets an effect.

Fitted side by side, they would share one effect, and each would seem too weak to keep. Or they
would take huge effects that cancel, by which one could undo a direction declared for another.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from scipy.special import xlogy

from mcges.mgd.arcs import mutual_information
from mcges.mgd.bins import Feature, dependence
from mcges.mgd.fit import Fit
from mcges.mgd.rows import Rows

NEAR, SAME = 0.98, 0.995  # correlations of two numbers' ranks
NEAR_CATEGORIES = 0.8  # the share of each one's entropy that the other explains
RELATED = 0.6  # the correlation from which one feature can undo another's direction
ROWS_COMPARED, CELLS_COMPARED = 5_000, 10_000_000
MOST_VALUES = 30
OWN_EVIDENCE = 4.0  # the chi-square from which a near copy's departures tell of the class
PLAIN_TREND = 4.0  # standard errors
LEAST_OPPOSITION = 0.15  # in log-odds, for a standard deviation of the declared feature


class Copies:
    """`of` gives, for each feature that is set aside, the one that stands for it."""

    def __init__(
        self,
        rows: Rows,
        features: Sequence[Feature],
        eligible: Sequence[int],
        preferred: Collection[int],
        required: Collection[int],
    ) -> None:
        """Among copies, a `preferred` feature stands for the rest, or else the most telling."""
        self._features, self._ranks = features, list(map(_ranks, features))
        self._sample = rows.take(slice(min(ROWS_COMPARED, CELLS_COMPARED // len(features))))
        self._correlations = self._rank_correlations()
        is_near = (np.abs(self._correlations) >= NEAR) | self._near_categories()
        np.fill_diagonal(is_near, False)
        twinned = [node for node in eligible if is_near[node, eligible].any()]
        merits = {
            node: (node in required, node in preferred, _telling(rows, node)) for node in twinned
        }
        self.of: dict[int, int] = {}
        self._preferred = preferred
        leaders: list[int] = []
        for node in sorted(twinned, key=merits.__getitem__, reverse=True):
            leader = next((other for other in leaders if is_near[node, other]), None)
            if leader is None or node in required:
                leaders.append(node)
            else:
                self.of[node] = leader

    def readmit(self, fit: Fit) -> list[int]:
        """Take back, of each feature's copies, one whose departures from it tell of the class."""
        blocks = fit.likelihood.blocks
        residuals = np.vstack([block.residuals for block in blocks])
        curvatures = np.vstack([block.curvatures for block in blocks])
        price = OWN_EVIDENCE + 2 * math.log(len(self.of) * residuals.shape[1] + 1)
        best: dict[int, tuple[float, int]] = {}
        for twin, leader in self.of.items():
            if leader in self._preferred and abs(self._correlations[twin, leader]) >= SAME:
                continue  # it could only undo the leader's direction
            departures = self._departures(fit.likelihood.rows, twin, leader)
            evidence = ((departures @ residuals) ** 2 / (departures**2 @ curvatures + 1)).max()
            if evidence > best.get(leader, (price,))[0]:
                best[leader] = evidence, twin
        for _, twin in best.values():
            del self.of[twin]
        return [twin for _, twin in best.values()]

    def contradicted(self, signs: Mapping[int, int]) -> list[int]:
        """The features, if the trend of every one is plainly against its declared direction."""
        rows = self._sample
        event = _standardised(rows.y.astype(float), rows.weights)
        ranks = (self._ranks[node][rows.codes[node]] * sign for node, sign in signs.items())
        trends = [_standardised(each, rows.weights) @ event for each in ranks]
        is_plain = all(trend * np.sqrt(rows.weights.sum()) < -PLAIN_TREND for trend in trends)
        return list(signs) if is_plain else []

    def working_against(self, fit: Fit, signs: Mapping[int, int]) -> Iterator[tuple[int, int]]:
        """Each feature whose effect undoes a related one's declared direction, with that one."""
        rows = self._sample
        effects = {t.features[0]: t.table[:, 0] for t in fit.terms if len(t.features) == 1}
        for node, sign in signs.items():
            along = sign * _standardised(self._ranks[node][rows.codes[node]], rows.weights)
            related = np.flatnonzero(np.abs(self._correlations[node]) >= RELATED).tolist()
            slopes = {
                x: along * np.sqrt(rows.weights / rows.weights.sum()) @ effects[x][rows.codes[x]]
                for x in related
                if x in effects
            }
            for other, slope in slopes.items():
                if other not in signs and slope < -max(LEAST_OPPOSITION, slopes.get(node, 0) / 2):
                    yield other, node

    def _rank_correlations(self) -> np.ndarray:
        rows = self._sample
        ranks = np.array(list(map(np.take, self._ranks, rows.codes)))
        scaled = _standardised(ranks, rows.weights).astype(np.float32)
        return (scaled @ scaled.T).round(4)  # so that a processor's rounding does not decide

    def _near_categories(self) -> np.ndarray:
        """Copies of a category may name its values differently, or number them."""
        features, rows = self._features, self._sample
        is_near = np.zeros((len(features),) * 2, bool)
        if all(feature.n_ordered > 1 for feature in features):
            return is_near
        nodes = [
            at for at, each in enumerate(features) if each.n_ordered < 2 or each.is_point.all()
        ]
        codes = np.array([_by_frequency(features[node])[rows.codes[node]] for node in nodes])
        shares = [np.bincount(each, rows.weights) / rows.weights.sum() for each in codes]
        entropies = np.array([-xlogy(each, each).sum() for each in shares])
        sizes = np.array(list(map(len, shares)))
        shared = mutual_information(Rows(codes, rows.y, rows.weights, rows.n_classes), sizes)
        is_near[np.ix_(nodes, nodes)] = (
            shared > NEAR_CATEGORIES * np.maximum.outer(entropies, entropies) + 1e-6
        )
        return is_near

    def _departures(self, rows: Rows, twin: int, leader: int) -> np.ndarray:
        """By row: the twin's rank less what the leader implies, and whether that is large."""
        own, other = rows.codes[twin].astype(np.intp), rows.codes[leader].astype(np.intp)
        if abs(self._correlations[twin, leader]) >= NEAR:
            ranks = self._ranks[twin][own]
            gaps = ranks - (np.bincount(other, ranks) / np.maximum(np.bincount(other), 1))[other]
            gaps /= gaps.std() + 1e-9
            return np.array([gaps, np.abs(gaps) > 3])
        pairs = np.unique(own * (other.max() + 1) + other, return_inverse=True)[1]
        is_unusual = 2 * np.bincount(pairs)[pairs] < np.bincount(other)[other]
        return np.array([is_unusual], float)


def _ranks(feature: Feature) -> np.ndarray:
    """Each state's mid-rank, about zero. States outside the order lie in the middle."""
    ranks, counts = np.zeros(len(feature.counts)), feature.counts[: feature.n_ordered]
    if feature.n_ordered > 1:
        ranks[: feature.n_ordered] = (counts.cumsum() - counts / 2) / counts.sum() - 0.5
    return ranks


def _by_frequency(feature: Feature) -> np.ndarray:
    """The commonest values each keep a number of their own."""
    return np.minimum(np.argsort(np.argsort(-feature.counts, kind="stable")), MOST_VALUES)


def _standardised(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the last axis, so that the product of two is their correlation."""
    shares = weights / weights.sum()
    centred = (values - (values @ shares)[..., None]) * np.sqrt(shares)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-12)


def _telling(rows: Rows, node: int) -> float:
    counts = rows.by_class(node, int(rows.codes[node].max()) + 1)
    return round(dependence(counts) - counts[1:, 1:].size / 2, 6)

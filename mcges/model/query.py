"""Answers from a network given some findings: exact where that is feasible, else simulated.

To simulate, cases are drawn from each network with the findings held fixed, and each counts by the
probability of the findings given their parents (likelihood weighting).
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, Option
from mcges.model.base import GraphModel, Model, normalised
from mcges.model.family import Factor
from mcges.model.network import Network, NetworkAverage
from mcges.model.rates import worst_miss
from mcges.model.terms import TooTangledError
from mcges.tables.encoding.column import MISSING_NAME, UNSEEN

SPREAD = (0.05, 0.95)
NOISE = 1e-12
MOST_RANKED_EXACTLY = 64  # features of sampled networks, each of which takes a sum in every network
_BETTER = ("Fit with ", Option("method", "auto"), " to get a network that answers this well.")

CASES = 400_000  # over all the networks
FEWEST_EFFECTIVE = 400  # cases, which leave an error of up to 0.05


@dataclass(frozen=True)
class Query:
    """`given` has the state of each observed node, which may be the class."""

    model: Model
    given: Mapping[int, int]

    def distribution(self, node: int) -> pd.Series:
        """P(node | given)."""
        schema = self.model.schema
        is_partial = not {*self.model.features_used} <= {schema.names[x] for x in self.given}
        if node == schema.class_node and (is_partial or not isinstance(self.model, GraphModel)):
            check_sums_out(self.model)
        if node == schema.class_node and not isinstance(self.model, NetworkAverage):
            assert isinstance(self.model, GraphModel)
            probabilities = np.exp(normalised(self.model.scores(self._codes([]))))[0]
        else:
            probabilities = self._by_network(node).sum(axis=0)
        return pd.Series(probabilities, self._values(node), name="probability")

    def spread(self, node: int) -> pd.DataFrame:
        """The distribution, and how its probabilities differ between the networks averaged.

        A network counts by its weight, times the probability that it gives to the findings.
        """
        joint = self._by_network(node)
        joint = joint[joint.sum(axis=1) > 0]
        weights, mean = joint.sum(axis=1), joint.sum(axis=0)
        answers = joint / weights[:, None]
        low, high = np.quantile(answers, SPREAD, 0, weights=weights, method="inverted_cdf")
        sd = np.sqrt(weights @ (answers - mean) ** 2)
        columns = {"probability": mean, "sd": sd, "low": low, "high": high}
        return pd.DataFrame(columns, self._values(node))

    def ranking(self) -> pd.DataFrame:
        """What observing each further feature is expected to be worth, the most first."""
        model, class_node = self.model, self.model.schema.class_node
        self._check_open(class_node)
        self._check_describes_features()
        features = [node for node in range(class_node) if node not in self.given]
        joints = [joint.sum(axis=0) for joint in self._joints(features)]
        worth = {"information_bits": [_information(joint) for joint in joints]}
        if model.costs is not None:
            worth["expected_saving"] = [_saving(joint, model.costs) for joint in joints]
        names = pd.Index([model.schema.names[node] for node in features], name="feature")
        ranking = pd.DataFrame(worth, names, dtype=float)
        ranking[ranking < NOISE] = 0
        return ranking.sort_values(list(worth)[::-1], ascending=False, kind="stable")

    def _by_network(self, node: int) -> np.ndarray:
        """P(network, node | given)."""
        self._check_open(node)
        if node == self.model.schema.class_node:
            return _as_probabilities(self._log_joints([]))[:, 0]
        self._check_describes_features()
        return self._joints([node])[0].sum(axis=2)

    def _joints(self, features: Sequence[int]) -> list[np.ndarray]:
        """For each feature, P(network, feature, class | given)."""
        if not features:
            return []
        sizes = [self.model.schema.sizes[feature] for feature in features]
        logs = np.split(self._log_joints(features), np.cumsum(sizes)[:-1], axis=1)
        return list(map(_as_probabilities, logs))

    def _log_joints(self, features: Sequence[int]) -> np.ndarray:
        """log P(network, findings, class), for the findings as `_codes` lists them."""
        if self._average.fitted_to != "posterior":
            return self._exact_log_joints(self._codes(features))
        if len(features) <= MOST_RANKED_EXACTLY:
            with suppress(TooTangledError):
                return self._exact_log_joints(self._codes(features))
        return simulated_log_joints(self._average, self.given, features)

    def _exact_log_joints(self, codes: np.ndarray) -> np.ndarray:
        networks = self._average.networks()
        logs = np.array(
            [np.log(w) + network.scores(codes, whole_joint=True) for w, network in networks]
        )
        if (label := self.given.get(self.model.schema.class_node)) is not None:
            logs[..., np.arange(logs.shape[-1]) != label] = -np.inf
        return logs

    def _codes(self, features: Sequence[int]) -> np.ndarray:
        """The findings once for each state of each of `features` or, without any, just once."""
        schema = self.model.schema
        states = [(feature, s) for feature in features for s in range(schema.sizes[feature])]
        findings = [self.given.get(node, UNSEEN) for node in range(schema.class_node)]
        codes = np.array(findings, np.int32)[:, None].repeat(max(1, len(states)), axis=1)
        for column, (feature, state) in enumerate(states):
            codes[feature, column] = state
        return codes

    def _values(self, node: int) -> pd.Index:
        schema = self.model.schema
        if node == schema.class_node:
            return pd.Index(schema.classes, name=schema.target, tupleize_cols=False)
        column = schema.columns[node]
        values = [*(column.values or ()), *[MISSING_NAME] * column.has_missing]
        return pd.Index(column.state_names if column.is_numeric else values, name=column.name)

    def _check_open(self, node: int) -> None:
        if node in self.given:
            raise InputError(
                f"{self.model.schema.names[node]!r} is given, so nothing is left to learn of it. "
                "Leave it out of the findings, or ask about another column with ",
                Option("about"),
                ".",
            )

    @property
    def _average(self) -> NetworkAverage:
        if not isinstance(self.model, NetworkAverage):
            raise _no_network()
        return self.model

    def _check_describes_features(self) -> None:
        if self._average.fitted_to == "class":
            doubt = (
                f"This model was built to predict {self.model.target!r}, not to describe how the "
                "features depend on each other. Its answers about them may be far from the data. "
            )
            warnings.warn(McgesWarning(doubt, *_BETTER), stacklevel=2)


def check_sums_out(model: Model) -> None:
    """Refuses, or warns, if the model cannot leave a feature out exactly."""
    if isinstance(model, NetworkAverage):
        if miss := worst_miss(model):
            warnings.warn(miss, McgesWarning, stacklevel=2)
        return
    if not isinstance(model, GraphModel):
        raise _no_network()
    doubt = (
        "This model is no single distribution of the features. Each of its networks sums out what "
        "is not observed on its own, so the probabilities are approximate. "
    )
    warnings.warn(McgesWarning(doubt, *_BETTER), stacklevel=2)


def _no_network() -> InputError:
    return InputError(
        "This model holds no distribution of the features, so it cannot say what one that is not "
        "observed may be. ",
        *_BETTER,
    )


def _as_probabilities(logs: np.ndarray) -> np.ndarray:
    if not np.isfinite(largest := logs.max()):
        raise InputError("These findings are impossible together in this model. Leave one out.")
    chances = np.exp(logs - largest)
    return chances / chances.sum()


def _information(joint: np.ndarray) -> float:
    """The mutual information of the rows and the columns of a joint distribution, in bits."""
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    occurs = (joint > 0) & (apart > 0)
    return float(joint[occurs] @ np.log2(joint[occurs] / apart[occurs]))


def _saving(joint: np.ndarray, costs: np.ndarray) -> float:
    """The expected cost of deciding now, less that of deciding when the row of `joint` is known."""
    return float((joint.sum(axis=0) @ costs).min() - (joint @ costs).min(axis=1).sum())


def simulated_log_joints(
    model: NetworkAverage, given: Mapping[int, int], features: Sequence[int]
) -> np.ndarray:
    """log P(network, findings, state, class), for each state of each of `features` in turn.

    Without features, the second axis has length one.
    """
    networks, schema, rng = model.networks(), model.schema, np.random.default_rng(0)
    owners = {family: network for _, network in networks for family in network.families}
    table_of: Any = cache(lambda family: owners[family].full_table(family.child))
    n_cases, n_classes = max(CASES // len(networks), 1000), len(schema.classes)
    joints, log_weights = [], []
    for share, network in networks:
        wanted = [*given, *features, schema.class_node]
        states, logs = _draw_cases(network, table_of, given, wanted, n_cases, rng)
        weights, labels = np.exp(logs - logs.max()), states[schema.class_node]
        cells = [(states[f] * n_classes + labels, schema.sizes[f]) for f in features]
        sums = [np.bincount(at, weights, size * n_classes) for at, size in cells or [(labels, 1)]]
        with np.errstate(divide="ignore"):
            joint = np.log(np.concatenate(sums).reshape(-1, n_classes) * share / n_cases)
        joints.append(joint + logs.max())
        log_weights.append(logs + np.log(share))
    _tell_error(np.concatenate(log_weights))
    return np.array(joints)


def _draw_cases(
    network: Network,
    table_of: Callable[[Factor], np.ndarray],
    given: Mapping[int, int],
    wanted: Sequence[int],
    n_cases: int,
    rng: np.random.Generator,
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The states of the `wanted` nodes and their ancestors, and each case's log weight."""
    parents, waiting = {}, list(wanted)
    while waiting:
        if (node := waiting.pop()) not in parents:
            parents[node] = network.families[node].parents
            waiting += parents[node]
    states: dict[int, np.ndarray] = {}
    log_weights = np.zeros(n_cases)
    for node in TopologicalSorter(parents).static_order():
        table = table_of(network.families[node])
        rows = np.zeros(n_cases, np.intp)
        for parent, size in zip(parents[node], table.shape, strict=False):
            rows = rows * size + states[parent]
        table = table.reshape(-1, table.shape[-1])
        states[node] = np.full(n_cases, given.get(node, 0))
        if node in given:
            log_weights += np.log(table[rows, given[node]])
            continue
        uniforms = rng.random(n_cases)
        for ends in table.cumsum(axis=1).T[:-1]:
            states[node] += uniforms >= ends[rows]
    return states, log_weights


def _tell_error(log_weights: np.ndarray) -> None:
    weights = np.exp(log_weights - log_weights.max())
    effective = weights.sum() ** 2 / (weights**2).sum()
    problem = "These networks are too large for an exact answer"
    if effective < FEWEST_EFFECTIVE:
        raise InputError(
            f"{problem}, and the findings are too unlikely together to be simulated. "
            "Give fewer findings, or nearly all."
        )
    message = (
        f"{problem}, so this one is simulated. A probability may be off by about "
        f"{max(effective**-0.5, 0.001):.3f}, and that noise also widens the spread."
    )
    warnings.warn(message, McgesWarning, stacklevel=2)

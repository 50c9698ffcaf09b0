"""Exact distributions of real sampler code, found by replaying it down every path of its draws."""

from collections import defaultdict

import numpy as np
from scipy.sparse.csgraph import connected_components

from mcges.posterior.programs.trace import RandomSource


class ScriptedSource(RandomSource):
    """Follows a script of outcomes, then takes first outcomes and notes the paths left untaken."""

    def __init__(self, script):
        self.script, self.taken, self.untaken, self.probability = script, [], [], 1.0

    def flip(self, probability):
        return bool(self.weighted([1 - probability, probability]))

    def below(self, count):
        return self.weighted([1] * count)

    def weighted(self, weights):
        if len(self.taken) < len(self.script):
            outcome = self.script[len(self.taken)]
        else:
            outcome, *others = [at for at, weight in enumerate(weights) if weight > 0]
            self.untaken += [[*self.taken, other] for other in others]
        self.taken.append(outcome)
        self.probability *= weights[outcome] / sum(weights)
        return outcome


def paths(run):
    """Each result of `run(source)`, with the probability of the path that led to it."""
    scripts = [[]]
    while scripts:
        source = ScriptedSource(scripts.pop())
        result = run(source)
        scripts += source.untaken
        yield result, source.probability


def outcomes(run):
    """The distribution of the hashable result of `run(source)`."""
    distribution = defaultdict(float)
    for result, probability in paths(run):
        distribution[result] += probability
    return dict(distribution)


def transition_matrix(states, step):
    """Of `step(state, source)`, which returns one of the hashable `states`."""
    number = {state: at for at, state in enumerate(states)}
    matrix = np.zeros((len(states), len(states)))
    for state in states:
        for after, probability in paths(lambda source, state=state: step(state, source)):
            matrix[number[state], number[after]] += probability
    return matrix


def balance_error(target, matrix):
    flow = np.asarray(target)[:, None] / np.sum(target) * matrix
    return np.abs(flow - flow.T).max()


def communicates(matrix):
    return connected_components(matrix > 0, connection="strong")[0] == 1

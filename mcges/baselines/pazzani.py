"""Two greedy searches that select features and join them (Pazzani 1996)."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import combinations, count

from mcges.baselines.joined_features import Group, JoinedBayes, Move, joined_network
from mcges.baselines.naive_bayes import UnsearchedClassifier
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import Network
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData

# Of a joined feature's table, so that it can always be written in full, and summed out.
MOST_JOINED_CELLS = 1_000_000
ACCURACY_TOLERANCE = 1e-10


class JoiningClassifier(SingleNetworkMixin, UnsearchedClassifier):
    """Makes the move that most raises leave-one-out accuracy, until none raises it."""

    _fits_at_once = False
    _smoothings = ("additive", "bdeu", "m_estimate")
    _saved_attributes = ("n_candidates_", "groups_", "search_score_")

    @abstractmethod
    def _start(self, n_features: int) -> list[Group]: ...

    @abstractmethod
    def _moves(self, groups: list[Group], n_features: int) -> Iterator[Move]:
        """Of moves that tie, the first is made."""

    def _learn(self, data: TrainingData, progress: Progress) -> Network:
        bayes = JoinedBayes(data, self._smoothing, self._start(data.class_node))
        self.search_score_ = bayes.accuracy_after(Move((), ()))
        for step in count():
            progress("Searching", step, None)
            if (move := self._best_move(bayes, data)) is None:
                break
            bayes.make(move)
        self.groups_ = [[data.columns[x].name for x in group] for group in bayes.groups]
        return joined_network(data, bayes.groups, self._smoothing)

    def _best_move(self, bayes: JoinedBayes, data: TrainingData) -> Move | None:
        """It also raises `search_score_` to that move's accuracy."""
        best, most_values = None, MOST_JOINED_CELLS // len(data.classes)
        for move in self._moves(bayes.groups, data.class_node):
            if len(move.new) > 1 and bayes.n_values(move.new) > most_values:
                continue
            self.n_candidates_ += 1
            if (accuracy := bayes.accuracy_after(move)) > self.search_score_ + ACCURACY_TOLERANCE:
                best, self.search_score_ = move, accuracy
        return best


class FSSJ(JoiningClassifier):
    """Pazzani's forward sequential selection and joining.

    From no features, each step adds one, alone or joined to a group that is there already. Joined
    features act as one, whose values are their combinations. It stops when no step raises
    leave-one-out accuracy. No joined table may have over a million cells.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu", "m_estimate"}, default="additive"
        How `alpha` is shared among the cells of a joined feature's table. See `NaiveBayes`.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.

    Attributes
    ----------
    groups_ : list of lists of str
        The features that are used, with those that are joined in one list.
    search_score_ : float
        The leave-one-out accuracy at which the search stopped.
    """

    def _start(self, n_features: int) -> list[Group]:
        return []

    def _moves(self, groups: list[Group], n_features: int) -> Iterator[Move]:
        unused = sorted(set(range(n_features)).difference(*groups))
        yield from (Move((), (x,)) for x in unused)
        yield from (Move((group,), _joined(group, (x,))) for x in unused for group in groups)


class BSEJ(JoiningClassifier):
    """Pazzani's backward sequential elimination and joining.

    From naive Bayes, each step drops a feature, or joins two groups of features. Joined features
    act as one, whose values are their combinations. It stops when no step raises leave-one-out
    accuracy. No joined table may have over a million cells. A step tries every pair of groups, so
    it is slow with hundreds of features.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu", "m_estimate"}, default="additive"
        How `alpha` is shared among the cells of a joined feature's table. See `NaiveBayes`.
    positive, costs, nominal, keep, missing
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.

    Attributes
    ----------
    groups_ : list of lists of str
        The features that are used, with those that are joined in one list.
    search_score_ : float
        The leave-one-out accuracy at which the search stopped.
    """

    def _start(self, n_features: int) -> list[Group]:
        return [(x,) for x in range(n_features)]

    def _moves(self, groups: list[Group], n_features: int) -> Iterator[Move]:
        for group in groups:
            yield from (Move((group,), tuple(z for z in group if z != x)) for x in group)
        yield from (Move(pair, _joined(*pair)) for pair in combinations(groups, 2))


def _joined(first: Group, second: Group) -> Group:
    return tuple(sorted(first + second))

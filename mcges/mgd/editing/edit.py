"""One edit from end to end: new states and terms, the refit, and the network that has them."""

from dataclasses import replace

import numpy as np

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.errors import InputError, Option
from mcges.mgd.editing.draft import Draft
from mcges.mgd.editing.holding import TOLERANCE, move, own_effect, sparing, straighten
from mcges.mgd.editing.population import background_for, estimated_answers, simulated
from mcges.mgd.editing.recalibration import check_ranking, level_shift
from mcges.mgd.editing.refit import drawn_shapes, free_shapes, refit
from mcges.mgd.editing.request import Request
from mcges.mgd.knowledge import Declared
from mcges.mgd.model import DiscriminativeNetwork
from mcges.mgd.monotone import Direction
from mcges.mgd.rows import Rows
from mcges.model.base import normalised
from mcges.model.history import EDIT, RECALIBRATION
from mcges.model.profiling import pairs_counted, summarise_training
from mcges.model.score_table import features_of
from mcges.model.training import TrainingSummary
from mcges.tables.encoding.column import UNSEEN, encode
from mcges.tables.encoding.training import TrainingData
from mcges.wording import listed, signed

LOOSE = 5.0  # times its uncertainty: how far a table may move to make up for an edit
FREE = 10.0  # in log-odds: a prior so wide that it holds nothing back
RECUT_SPREAD = 0.25  # in log-odds: of a new interval's effect, about that of the old ones in it
MOST_CLASSES = 3  # whose mean probabilities are told
SURE = 0.5  # the share of training rows from which the labels tell the model nothing new


class Editing:
    """One edit, and what its steps share. `data` is in the old model's states."""

    def __init__(self, request: Request, data: TrainingData | None, overlap: float) -> None:
        """`overlap` is the share of the rows from which the model has learnt already."""
        self.request, self.data, self.overlap = request, data, overlap
        self.old, self.holds = request.model, request.holds
        self.schema = replace(self.old.schema, columns=tuple(request.columns))
        self.draft = Draft.of(self.old)
        self.directions = {
            node: Direction(sign, column.n_states - column.has_missing - len(column.special))
            for node, sign in self.holds.signs.items()
            for column in [request.columns[node]]
        }
        self.background = self.old.background
        self.training: TrainingSummary | None = None
        self.fixed = {
            node: [request.columns[node].state_names.index(name) for name in names]
            for node, names in self.holds.set_states.items()
        }
        self.outcomes: list[str] = []
        """What the edit came to, as sentences."""

    def run(self, least_rows: int | None) -> DiscriminativeNetwork:
        """The edited model. A new interval must hold `least_rows`."""
        old_codes, rows = self._rows()
        self._restructure(old_codes, rows, max(least_rows or 0, FEWEST_ROWS))
        moves = self._set_effects()
        if self.data is not None:
            self._refit(old_codes, rows)
        self.draft.round_changed(Draft.of(self.old))
        for node, direction in self.directions.items():
            straighten(self.draft, node, direction, self.fixed.get(node, ()))
        self._describe(rows)
        model = self._model()
        model.training = self._summary(model)
        if model.training is not None and self.data is None:
            model.training.answers = estimated_answers(self.old, model, [old_codes, rows.codes])
        self.outcomes = [self._moved_in_words(model, *at, by) for at, by in moves.items()]
        self.outcomes.append(self._level_in_words(model, old_codes, rows))
        return model

    def _model(self) -> DiscriminativeNetwork:
        model = DiscriminativeNetwork(
            self.schema, self.draft.tables(), self.background, self._sentences()
        )
        model.costs, model.training = self.old.costs, self.training
        return model

    def _describe(self, rows: Rows) -> None:
        """Fit the joint distribution, and count the rows: the zero of an effect rests on both."""
        self.background = background_for(
            self.draft, rows, self.request.constraints, self.holds, self.old.background
        )
        self.training = self._summary(self._model())

    def _rows(self) -> tuple[np.ndarray, Rows]:
        """The old states of the rows that can be fitted, and those rows in the new states."""
        if (data := self.data) is None:
            rows = simulated(self.old)
            codes = rows.codes.copy()
            for node in self.request.pooled:
                codes[node] = self._pooling(node).argmax(axis=0)[codes[node]]
            return rows.codes, replace(rows, codes=codes)
        used = sorted({*features_of(self.old.score_tables()), *self.request.recut})
        kept = (data.codes[used] != UNSEEN).all(axis=0)
        if kept.mean() < 0.5 or len(set(data.y[kept].tolist())) < 2:
            name = self.schema.names[used[(data.codes[used] == UNSEEN).sum(axis=1).argmax()]]
            raise InputError(
                f"Too many rows have a value that the model has not seen, most often in {name!r}. "
                "Give rows like those that it was fitted on, or fit it again."
            )
        old, new = data.codes[:, kept], encode(self.schema.columns, data.frame)[:, kept]
        for states in (*old, *new):  # these features are not used, and are only described
            states[states == UNSEEN] = np.bincount(states[states != UNSEEN], minlength=1).argmax()
        return old, Rows(new, data.y[kept], data.weights[kept], len(data.classes))

    def _pooling(self, node: int) -> np.ndarray:
        """[new state, old state]: 1 where the old one lies in the new."""
        old, new = self.old.columns[node], self.schema.columns[node]
        states = [new.states[value] for value in old.values or ()]
        return np.eye(new.n_states)[:, states + [new.missing_state] * old.has_missing]

    def _restructure(self, old_codes: np.ndarray, rows: Rows, least_rows: int) -> None:
        draft, request = self.draft, self.request
        for pair in request.parted:
            draft.part(*pair)
        for node in request.removed:
            draft.remove(node)
        for node in request.pooled:
            draft.restate(node, self._pooling(node) * (draft.shares[node] + 1e-12))
        for node in request.recut:
            column = self.schema.columns[node]
            crossed = np.zeros((column.n_states, len(draft.bands[node])))
            np.add.at(crossed, (rows.codes[node], old_codes[node]), rows.weights)
            counts = None if self.data is None or self.data.counts is None else rows.weights
            sizes = np.bincount(rows.codes[node], counts, column.n_states)
            sizes = sizes[: len(column.cuts or ()) + 1]
            if sizes.min() < least_rows:
                raise InputError(
                    Option("cuts"),
                    f" leaves too few rows with {column.name!r} "
                    f"{column.state_names[sizes.argmin()]}: {sizes.min():,.0f}, where an interval "
                    f"needs {least_rows:,}. Move or remove a cut.",
                )
            for outside in range(1, column.n_states - len(sizes) + 1):
                crossed[-outside, -outside] += 1e-9  # a code that these rows lack keeps its effect
            draft.main(node)
            draft.restate(node, crossed)

    def _set_effects(self) -> dict[tuple[int, int], float]:
        """Move each state by its new effect less that on the old card. Returns those moves."""
        draft, wanted = self.draft, self.request.effects
        moves: dict[tuple[int, int], float] = {}
        for node, states in self.fixed.items():
            shown = own_effect(draft, node) + _zero_of(self.old, node)
            own = {s: effect - shown[s] for (n, s), effect in wanted.items() if n == node}
            move(draft, node, dict.fromkeys(states, 0.0) | own)
            moves |= {(node, state): float(by) for state, by in own.items()}
            if node not in self.directions:
                continue
            # Other values give way to a new direction, but none is bent to fit a new effect.
            kept = slice(None) if own and node not in self.request.signs else states
            before = draft.main(node)[0].copy()
            straighten(draft, node, self.directions[node], states)
            if np.abs(draft.main(node)[0] - before)[kept].max() > 10 * TOLERANCE:
                raise InputError(
                    f"An effect that was set contradicts the direction of "
                    f"{self.schema.names[node]!r}. With ",
                    Option("set"),
                    ", give an effect between those of its neighbours, or set those too.",
                )
        return moves

    def _moved_in_words(self, new: DiscriminativeNetwork, node: int, state: int, by: float) -> str:
        sign = 1 if self.request.positive else -1
        shown = own_effect(Draft.of(new), node)[state] + _zero_of(new, node)
        return (
            f"Where {self.schema.finding(node, state)}, the log-odds move by {signed(sign * by)} "
            f"from the old card's {signed(sign * (self.request.effects[node, state] - by))}. "
            f"The new card centres the effects again, and shows {signed(sign * shown)}."
        )

    def _level_in_words(self, new: DiscriminativeNetwork, old_codes: np.ndarray, rows: Rows) -> str:
        before, after = (
            np.average(np.exp(normalised(model.scores(codes))), 0, rows.weights)
            for model, codes in ((self.old, old_codes), (new, rows.codes))
        )
        c = self.old.described_class() if self.request.positive is None else self.request.positive
        classes = np.argsort(-np.abs(after - before))[:MOST_CLASSES].tolist() if c is None else [c]
        changes = (
            f"of {self.schema.labels[c]} goes from {_share(before[c])} to {_share(after[c])}"
            for c in classes
        )
        where = "simulated training rows" if self.data is None else "the rows given"
        return f"On {where}, the mean probability {listed(changes)}."

    def _refit(self, old_codes: np.ndarray, rows: Rows) -> None:
        """First get as near as the edit allows to the old answers, and then learn from the labels.

        On the training rows, the first step is a refit under the prior that the fit implies. Their
        labels would count twice in the second, so there only new intervals learn from them.
        """
        stacks, request, old = self.draft.stacks, self.request, self.old
        held = {(node,) for node in self.holds.set_states}
        free = {n: sparing(self.draft, n, self.fixed) for n in stacks if n and n not in held}
        level = {(): free_shapes(stacks[()], FREE)}
        loose = {nodes: drawn_shapes(stack, LOOSE) for nodes, stack in free.items()}
        for node in request.signs:
            if (node,) in loose:
                own = free_shapes(stacks[node,], 1.0, self.directions[node].n_ordered)
                loose[node,] = np.hstack([loose[node,], own])
        old_scores = old.scores(old_codes)
        labels = rows.weights[:, None] * np.eye(rows.n_classes)[rows.y]
        check_ranking(old_scores, labels)
        answers = rows.weights[:, None] * np.exp(normalised(old_scores))
        refit(self.draft, level | loose, rows.codes, answers, self.directions)

        last = next((each for each in reversed(old.history) if each.kind == EDIT), None)
        has_learnt = self.overlap >= SURE and (last is None or last.has_rows)
        shapes = {} if has_learnt else {n: drawn_shapes(stack, 1.0) for n, stack in free.items()}
        for node in (node for node in request.recut if (node,) in free):
            n_intervals = len(self.schema.columns[node].cuts or ()) + 1
            shapes[node,] = free_shapes(stacks[node,], RECUT_SPREAD, n_intervals)
            self._widen(node, shapes[node,], rows)
        is_tilted = self.holds.tilt or any(each.kind == RECALIBRATION for each in old.history)
        offset = level_shift(old_scores, labels) if is_tilted else 0.0  # so that the level stays
        refit(self.draft, level | shapes, rows.codes, labels, self.directions, offset)

    def _widen(self, node: int, shapes: np.ndarray, rows: Rows) -> None:
        """Add to the draws what the rows leave unknown of each new interval's own effect."""
        stack, shares = self.draft.main(node), rows.class_counts / rows.class_counts.sum()
        sizes = np.bincount(rows.codes[node], rows.weights, stack.shape[1])
        information = np.outer(sizes, shares * (1 - shares)).ravel() @ shapes**2
        noise = np.random.default_rng(node).standard_normal((len(stack) - 1, len(information)))
        stack[1:] += (noise / np.sqrt(1 + information) @ shapes.T).reshape(stack[1:].shape)

    def _summary(self, model: DiscriminativeNetwork) -> TrainingSummary | None:
        """Of the rows given, or else the old one in the new states. It has no validation."""
        old = self.old.training
        if self.data is not None:
            summary = self._without_gaps(summarise_training(model, self.data))
            if old is not None and self.overlap < 1:
                summary.also_seen = (old.fingerprint, *old.also_seen)
            return summary
        if old is None:
            return None
        joins = {node: self._pooling(node).astype(int) for node in self.request.pooled}

        def joined(node: int, counts: np.ndarray) -> np.ndarray:
            return joins[node] @ counts if node in joins else counts

        pairs = (pair for pair in pairs_counted(model) if pair in old.pairs)
        return replace(
            old,
            counts=tuple(joined(*each) for each in enumerate(old.counts)),
            unweighted=old.unweighted and tuple(joined(*e) for e in enumerate(old.unweighted)),
            pairs={(a, b): joined(b, joined(a, old.pairs[a, b]).T).T for a, b in pairs},
            validation=None,
            decisions=None,
        )

    def _without_gaps(self, summary: TrainingSummary) -> TrainingSummary:
        """A feature of which the rows hold no known value keeps its old shares, in each class."""
        counts = list(summary.counts)
        for node in (node for node, own in enumerate(summary.counts) if not own.any()):
            counts[node] = np.outer(self.draft.shares[node], summary.class_counts)
        unweighted = summary.unweighted and tuple(
            rows if rows.any() else np.ceil(summary.rows * shares).astype(int)
            for rows, shares in zip(summary.unweighted, self.draft.shares, strict=True)
        )
        return replace(summary, counts=tuple(counts), unweighted=unweighted)

    def _sentences(self) -> list[str]:
        """The constraints, less those that the edit replaces, and with its own."""
        names, request = self.schema.names, self.request
        gone = [f"{names[node]} is cut at " for node in (*request.recut, *request.removed)]
        gone += [f"As {names[node]} rises, " for node in (*request.signs, *request.removed)]
        cuts = {node: self.schema.columns[node].cuts or () for node in request.recut}
        added = Declared(request.signs, cuts, {}, None, None).sentences(names, self.schema.classes)
        return [*(s for s in self.old.constraints if not s.startswith(tuple(gone))), *added]


def _zero_of(model: DiscriminativeNetwork, node: int) -> float:
    """What the card adds to a feature's own effect, in log-odds of the second class."""
    return float(model.attribution(model.frequencies).mean_part(node) @ [-1, 1])


def _share(share: float) -> str:
    return f"{100 * share:#.3g}".rstrip(".") + "%"

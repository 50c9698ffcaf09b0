"""The part of an ONNX graph that looks up scores, and turns them into an answer."""

import json
from collections.abc import Iterator, Mapping

import numpy as np

from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.names import kept_apart
from mcges.model.export.onnx.graph import FLOAT, Graph
from mcges.model.export.onnx.inputs import Finding, read_columns
from mcges.model.export.stand_ins import StandIn, SummingOut
from mcges.model.export.sums import Sum, intercept_of, sums_of, too_large
from mcges.model.export.units import unit_notes
from mcges.model.lookup import Lookup, features_of

OUTPUTS = ("label", "probabilities")
MOST_SUMMING_OUT = 2_000_000  # numbers
MOST_TABLES = 20_000


def to_onnx(model: Model, decision: Decision, doubles: bool = False) -> tuple[bytes, list[str]]:
    """The file, and what its user should know. With `doubles`, it takes numbers as such."""
    sums, schema = sums_of(model, "ONNX"), model.schema
    if sum(len(each.terms) for each in sums) > MOST_TABLES:
        raise too_large("ONNX", "tables", MOST_TABLES)
    summing_out = SummingOut.of(sums, schema, MOST_SUMMING_OUT)
    # A model that uses no feature still needs a column, to count the rows by.
    used = summing_out.needed(schema.nodes[name] for name in model.features_used) or [0]
    names = kept_apart([*OUTPUTS, *(schema.names[node] for node in used)])[len(OUTPUTS) :]
    graph, inputs = Graph(names), dict(zip(used, names, strict=True))
    scorer = _Scorer(graph, read_columns(graph, model.columns, inputs, doubles), summing_out)
    chances, is_lost = scorer.probabilities(sums), scorer.is_lost(sums)
    labels = np.array([*schema.labels, ""], object)
    choice = graph("Where", is_lost, len(schema.labels), _choice(graph, chances, model, decision))
    graph.output("label", graph("Gather", labels, choice), object, ["rows"])
    chances = graph("Where", graph("Unsqueeze", is_lost, [1]), np.nan, chances)
    graph.output("probabilities", chances, np.float64, ["rows", len(schema.labels)])
    notes = [
        f"The input for {name!r} is called {inputs[node]!r}, as an output has that name."
        for node in used
        if (name := schema.names[node]) != inputs[node]
    ]
    notes += unit_notes([model.columns[node] for node in used])
    notes += summing_out.notes(schema, "NaN")
    about = " ".join([f"Predicts {model.target}: {decision.in_words(model)}.", *notes])
    return graph.saved(about, {"classes": json.dumps(schema.labels)}), notes


class _Scorer:
    def __init__(
        self, graph: Graph, findings: Mapping[int, Finding], summing_out: SummingOut
    ) -> None:
        self.graph, self.findings, self.summing_out = graph, findings, summing_out
        self._zeros = graph("Mul", next(iter(findings.values())).state, 0)  # one for each row

    def probabilities(self, sums: list[Sum]) -> str:
        graph = self.graph
        scores = [graph("Unsqueeze", self._scores(at, each), [1]) for at, each in enumerate(sums)]
        pooled = graph("ReduceLogSumExp", graph("Concat", *scores, axis=1), [1], keepdims=0)
        return graph("Softmax", pooled, axis=1)

    def is_lost(self, sums: list[Sum]) -> str:
        """Whether each row is one that the graph cannot answer as mcges would."""
        graph, findings, summing_out = self.graph, self.findings, self.summing_out
        scored = features_of([term for each in sums for term in each.terms])
        tests = [graph("Less", self._zeros, 0), *(findings[x].is_unreadable for x in scored)]
        tests += [findings[x].is_unseen for x in summing_out.lost]
        for feature in summing_out.stand_ins:
            if gaps := [findings[x].is_unseen for x in summing_out.neighbours(feature)]:
                tests.append(graph("And", findings[feature].is_unseen, graph.folded("Or", gaps)))
        return str(graph.folded("Or", tests))

    def _scores(self, at: int, network: Sum) -> str:
        graph, states = self.graph, {x: finding.state for x, finding in self.findings.items()}
        total = graph("Gather", intercept_of(network.terms)[None], self._zeros)
        for term in network.terms:
            if term.features:
                total = graph("Add", total, self._looked_up(term, states))
        for feature, by_network in self.summing_out.stand_ins.items():
            if not by_network[at].is_nothing:
                total = self._with_stand_in(total, feature, by_network[at])
        return total

    def _with_stand_in(self, total: str, feature: int, stand_in: StandIn) -> str:
        """It is worked out only for the rows that need it."""
        graph = self.graph
        places = graph("Transpose", graph("NonZero", self.findings[feature].is_unseen))
        states = {
            x: graph("GatherND", self.findings[x].state, places)
            for x in features_of(stand_in.links)
        }
        own = graph("Gather", stand_in.own[None], graph("GatherND", self._zeros, places))
        by_band = graph.folded("Add", [own, *(self._looked_up(t, states) for t in stand_in.links)])
        summed = graph("ReduceLogSumExp", by_band, [1], keepdims=0)
        return graph(
            "ScatterND", total, places, graph("Add", graph("GatherND", total, places), summed)
        )

    def _looked_up(self, table: Lookup, states: Mapping[int, str]) -> str:
        """Zero where a feature is unseen: that state leads past the table's end."""
        n_axes = len(table.features)
        cells = table.values.reshape(-1, *table.values.shape[n_axes:])
        offsets = (
            self.graph("Gather", np.append(offset, len(cells)), states[feature])
            for feature, offset in zip(table.features, _offsets(table), strict=True)
        )
        cell = self.graph("Min", self.graph.folded("Add", offsets), len(cells))
        return self.graph("Gather", np.concatenate([cells, np.zeros_like(cells[:1])]), cell)


def _offsets(table: Lookup) -> Iterator[np.ndarray]:
    """For each feature, how far each of its states moves through the table's cells."""
    shape = table.values.shape[: len(table.features)]
    for axis, groups in enumerate(table.groups or ()):
        yield groups.astype(np.int64) * int(np.prod(shape[axis + 1 :]))


def _choice(graph: Graph, chances: str, model: Model, decision: Decision) -> str:
    merits = graph("MatMul", chances, decision.merits(model))
    enough = graph("Sub", graph("ReduceMax", merits, [1]), TIE_TOLERANCE)
    ties = graph("Cast", graph("GreaterOrEqual", merits, enough), to=FLOAT)
    choice = graph("ArgMax", ties, axis=1, keepdims=0)
    if decision.threshold is None:
        return choice
    chance = graph("Gather", chances, decision.positive, axis=1)
    reaches = graph("GreaterOrEqual", chance, float(decision.threshold))
    return graph("Where", reaches, decision.positive, choice)

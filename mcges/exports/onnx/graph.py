"""Building an ONNX graph one operator at a time, from an `Expression` too."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import count
from typing import Any

import numpy as np

import mcges
from mcges.exports.cells.expression import NUMBER
from mcges.exports.extras import imported
from mcges.tables.encoding.column import NumberLine

OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 is the first that matches text against a pattern
IR_VERSION = 9  # the oldest that has them, so that older runtimes load the file
FLOAT, INT64, DOUBLE = 1, 7, 11  # ONNX's numbers for these types

_END = "\uffff"  # no character, so it can mark the end of any text
_SIMPLE = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "<": "Less", "floor": "Floor"}


class Graph:
    """A value goes by its name. Where one is expected, a number or an array becomes a constant."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._onnx = imported("onnx", "onnx", "Writing ONNX")
        taken = set(reserved)
        self._names = (name for number in count() if (name := f"v{number}") not in taken)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def __call__(
        self, operator: str, *inputs: Any, domain: str = "", n_outputs: int = 1, **attributes: Any
    ) -> str:
        """The operator's first output."""
        outputs = [next(self._names) for _ in range(n_outputs)]
        return self._node(operator, inputs, outputs, domain, attributes)

    def input(self, name: str, kind: type) -> str:
        """A column, as a value of one dimension."""
        self._inputs.append(self._described(name, kind, ["rows", 1]))
        return self("Squeeze", name, [1])

    def output(self, name: str, value: str, kind: type, shape: list[str | int]) -> None:
        """Make `value` an output of the graph, under this name."""
        self._node("Identity", [value], [name], "", {})
        self._outputs.append(self._described(name, kind, shape))

    def folded(self, operator: str, values: Iterable[Any]) -> Any:
        """The values joined by an operator that takes two."""
        total, *others = values
        for value in others:
            total = self(operator, total, value)
        return total

    def any(self, conditions: str) -> str:
        """Whether any holds, as a single value."""
        return self("Greater", self("Size", self("NonZero", conditions)), 0)

    def loop(
        self, goes_on: str, texts: str, step: Callable[["Graph", str], tuple[str, str]]
    ) -> str:
        """The texts after each `step`, which gives whether to go on, and the changed texts."""
        body = copy(self)  # which draws on the same names
        body._nodes, body._constants = [], []
        turn, condition, given = (next(self._names) for _ in range(3))
        again, changed = step(body, given)
        inputs = [(turn, np.int64, []), (condition, bool, []), (given, object, [None])]
        outputs = [(again, bool, []), (changed, object, [None])]
        ends = ([self._described(*each) for each in some] for some in (inputs, outputs))
        inner = self._onnx.helper.make_graph(body._nodes, turn, *ends, body._constants)
        return self("Loop", "", goes_on, texts, body=inner)

    def saved(self, description: str, metadata: Mapping[str, str]) -> bytes:
        """The finished graph, as the bytes of an ONNX file."""
        helper = self._onnx.helper
        model = helper.make_model(
            helper.make_graph(self._nodes, "mcges", self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="mcges",
            producer_version=mcges.__version__,
            doc_string=description,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _node(
        self, operator: str, inputs: Iterable[Any], outputs: list[str], domain: str, attributes: Any
    ) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        make = self._onnx.helper.make_node
        self._nodes.append(make(operator, names, outputs, domain=domain, **attributes))
        return outputs[0]

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _described(self, name: str, kind: type, shape: list[Any]) -> Any:
        element = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return self._onnx.helper.make_tensor_value_info(name, element, shape)


_SIMPLE |= {"abs": "Abs", "and": "And", "or": "Or", "not": "Not"}


def operators(graph: Graph) -> dict[str, Callable[..., str]]:
    """For each operator of an `Expression`, a function that adds it to the graph."""
    own: dict[str, Callable[..., str]] = {
        "replace": _replace,
        "trim": _trim,
        "lower": _lower,
        "prefixed": lambda graph, texts, start: graph("StringConcat", _text(start), texts),
        "before": lambda graph, texts, sign: _halves(graph, texts, sign)[0],
        "after": lambda graph, texts, sign: _halves(graph, texts, sign)[1],
        "contains": lambda graph, texts, part: _fits(graph, texts, f".*{_escaped(part)}.*"),
        "matches": lambda graph, texts, pattern: _fits(graph, texts, pattern.regex),
        "number": _number,
        "lookup": _lookup,
        "on": _state,
        "is_present": lambda graph, numbers: graph("Not", graph("IsNaN", numbers)),
        "when": lambda graph, *operands: graph("Where", *map(_value, operands)),
        "first": _first,
    }
    simple = {sign: partial(_simple, graph, operator) for sign, operator in _SIMPLE.items()}
    return simple | {name: partial(function, graph) for name, function in own.items()}


def _value(operand: Any) -> Any:
    return float(operand) if isinstance(operand, int) else operand


def _text(text: str) -> np.ndarray:
    return np.array([text], object)


def _simple(graph: Graph, operator: str, *operands: Any) -> str:
    return graph(operator, *map(_value, operands))


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(sign):x}}}" for sign in text)


def _fits(graph: Graph, texts: str, regex: str) -> str:
    return graph("RegexFullMatch", texts, pattern=f"(?s:{regex})")


def _halves(graph: Graph, texts: str, sign: str) -> tuple[str, str]:
    """What comes before and after the first `sign`. An extra text makes sure that there are two."""
    padded = graph("Concat", texts, _text(sign), axis=0)
    pieces = graph("StringSplit", padded, delimiter=sign, maxsplit=1, n_outputs=2)
    pieces = graph("Slice", pieces, [0], [-1], [0])
    return graph("Gather", pieces, 0, axis=1), graph("Gather", pieces, 1, axis=1)


def _while_it_fits(
    graph: Graph, texts: str, regex: str, change: Callable[[Graph, str], str]
) -> str:
    """ONNX can only split and join, so a text is changed a little at a time. Most need nothing."""
    places = graph("Transpose", graph("NonZero", _fits(graph, texts, regex)))

    def step(body: Graph, some: str) -> tuple[str, str]:
        changed = body("Where", _fits(body, some, regex), change(body, some), some)
        return body.any(_fits(body, changed, regex)), changed

    needs_any = graph("Greater", graph("Size", places), 0)
    return graph(
        "ScatterND", texts, places, graph.loop(needs_any, graph("GatherND", texts, places), step)
    )


def _replace(graph: Graph, texts: str, old: str, new: str) -> str:
    def once(body: Graph, some: str) -> str:
        before, after = _halves(body, some, old)
        return str(body.folded("StringConcat", [before, _text(new), after]))

    return _while_it_fits(graph, texts, f".*{_escaped(old)}.*", once)


def _trim(graph: Graph, texts: str, left: str, right: str) -> str:
    def once(body: Graph, some: str) -> str:
        for sign in left:
            shorter = _halves(body, some, sign)[1]
            some = body("Where", _fits(body, some, f"{_escaped(sign)}.*"), shorter, some)
        for sign in right:
            shorter = _halves(body, body("StringConcat", some, _text(_END)), sign + _END)[0]
            some = body("Where", _fits(body, some, f".*{_escaped(sign)}"), shorter, some)
        return some

    ends = [f"[{_escaped(left)}].*"] * bool(left) + [f".*[{_escaped(right)}]"] * bool(right)
    return _while_it_fits(graph, texts, "|".join(ends), once)


def _lower(graph: Graph, texts: str) -> str:
    """Every machine has the locale C. The operator refuses an empty batch, so one text is added."""
    padded = graph("Concat", texts, _text("a"), axis=0)
    settings: Any = {"case_change_action": "LOWER", "is_case_sensitive": 1, "locale": "C"}
    return graph("Slice", graph("StringNormalizer", padded, **settings), [0], [-1])


def _number(graph: Graph, texts: str) -> str:
    return graph(
        "Cast", graph("Where", _fits(graph, texts, NUMBER), texts, _text("nan")), to=DOUBLE
    )


def _lookup(graph: Graph, texts: str, table: Sequence[tuple[str, int]]) -> str:
    keys, states = zip(*table, strict=True)
    places = graph(
        "LabelEncoder",
        texts,
        domain="ai.onnx.ml",
        keys_strings=keys,
        values_int64s=range(len(keys)),
        default_int64=len(keys),
    )
    return graph("Gather", [*states, np.nan], places)


def _state(graph: Graph, numbers: str, line: NumberLine) -> str:
    line = line.without_codes
    passed = graph("Greater", graph("Unsqueeze", numbers, [1]), np.array(line.cuts, float))
    places = graph("ReduceSum", graph("Cast", passed, to=INT64), [1], keepdims=0)
    states = graph("Gather", np.array(line.states, float), places)
    return graph("Where", graph("IsNaN", numbers), np.nan, states)


def _first(graph: Graph, numbers: str, *others: Any) -> str:
    for other in others:
        numbers = graph("Where", graph("IsNaN", numbers), _value(other), numbers)
    return numbers

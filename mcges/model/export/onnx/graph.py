"""Building an ONNX graph one operator at a time."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from itertools import count
from typing import Any

import numpy as np

import mcges
from mcges.model.export.extras import imported

OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 is the first that matches text against a pattern
IR_VERSION = 9  # the oldest that has them, so that older runtimes load the file
FLOAT, INT64, DOUBLE = 1, 7, 11  # ONNX's numbers for these types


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

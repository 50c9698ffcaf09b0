"""Building an ONNX graph one operator at a time."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np

import mcges
from mcges.model.export.extras import imported

OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 is the first that matches text against a pattern
IR_VERSION = 9  # the oldest that has them, so that older runtimes load the file
FLOAT, INT64 = 1, 7  # ONNX's numbers for these types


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

    def __call__(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        return self._node(operator, inputs, next(self._names), domain, attributes)

    def input(self, name: str, kind: type) -> str:
        """A column, as a value of one dimension."""
        self._inputs.append(self._described(name, kind, ["rows", 1]))
        return self("Squeeze", name, [1])

    def output(self, name: str, value: str, kind: type, shape: list[str | int]) -> None:
        self._node("Identity", [value], name, "", {})
        self._outputs.append(self._described(name, kind, shape))

    def folded(self, operator: str, values: Iterable[Any]) -> Any:
        """The values joined by an operator that takes two."""
        total, *others = values
        for value in others:
            total = self(operator, total, value)
        return total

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
        self, operator: str, inputs: Iterable[Any], name: str, domain: str, attributes: Any
    ) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        make = self._onnx.helper.make_node
        self._nodes.append(make(operator, names, [name], domain=domain, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _described(self, name: str, kind: type, shape: list[str | int]) -> Any:
        element = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return self._onnx.helper.make_tensor_value_info(name, element, shape)

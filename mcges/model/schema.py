"""The names of a model's features, states and classes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mcges.model.written import written_states
from mcges.tables.encoding.column import MISSING_NAME, Column

if TYPE_CHECKING:
    from mcges.tables.encoding.training import TrainingData


@dataclass(frozen=True, eq=False)
class Schema:
    """The names behind a model's numbers. Features are nodes 0 to n - 1; the class is node n."""

    columns: tuple[Column, ...]
    target: str
    classes: np.ndarray

    @classmethod
    def of(cls, data: TrainingData) -> Schema:
        """The columns, target and classes of the training data, without its rows."""
        return cls(data.columns, data.target, data.classes)

    @property
    def class_node(self) -> int:
        """The class's node, which is also the number of features."""
        return len(self.columns)

    @cached_property
    def names(self) -> list[str]:
        """Each node's name: the features, and then the target."""
        return [*(column.name for column in self.columns), self.target]

    @cached_property
    def sizes(self) -> list[int]:
        """Each node's number of states, with the number of classes last."""
        return [*(column.n_states for column in self.columns), len(self.classes)]

    @cached_property
    def nodes(self) -> dict[str, int]:
        """Each name's node: the inverse of `names`."""
        return {name: node for node, name in enumerate(self.names)}

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The classes as text."""
        return tuple(map(str, self.classes))

    def state_names(self, node: int) -> tuple[str, ...]:
        """A feature's values or intervals as text or, for the class node, the labels."""
        return self.labels if node == self.class_node else self.columns[node].state_names

    @cached_property
    def written_states(self) -> list[tuple[str, ...]]:
        """Each node's `state_names`, with dates, durations and percentages as they are written."""
        return [*map(written_states, self.columns), self.labels]

    def finding(self, node: int, state: int) -> str:
        """A state in words: `job = fixed`, `age in (20, 25]` or `income is missing`."""
        name, words = self.names[node], self.written_states[node][state]
        if words == MISSING_NAME:
            return f"{name} is missing"
        if node == self.class_node or not self.columns[node].is_numeric:
            return f"{name} = {words}"
        if words == "any":
            return f"{name} has a value"
        return name + {"(": " in ", "<": " ", ">": " "}.get(words[0], " = ") + words

    def to_record(self) -> dict[str, Any]:
        """`classes` stays an array, as a pickle holds labels that JSON cannot."""
        columns = [column.to_record() for column in self.columns]
        return {"target": self.target, "classes": self.classes, "columns": columns}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Schema:
        """The inverse of `to_record`. Raises ValueError for invalid names or classes."""
        columns, classes = tuple(map(Column.from_record, record["columns"])), record["classes"]
        schema = cls(columns, record["target"], classes)
        if classes.ndim != 1 or len(set(classes)) < max(len(classes), 2):
            raise ValueError("the classes are repeated or too few")
        if not isinstance(schema.target, str) or len(set(schema.names)) < len(schema.names):
            raise ValueError("the column names are not valid")
        n_supplied = sum(column.part is None for column in columns)
        numeric = {column.name for column in columns if column.is_numeric}
        if not all(c.part and c.part.source in numeric for c in columns[n_supplied:]):
            raise ValueError("a part of a date does not follow its date")
        return schema

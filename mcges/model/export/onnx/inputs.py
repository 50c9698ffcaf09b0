"""The part of an ONNX graph that turns a raw column into states."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mcges.model.export.onnx.graph import INT64, Graph
from mcges.model.export.spellings import WHOLE_NUMBER, Spellings, cases_of
from mcges.tables.encoding.column import UNSEEN, Column

UNLISTED = -2


class Finding(NamedTuple):
    """Values of the graph, with an entry for each row."""

    state: str
    """`UNSEEN` is -1, which looks up a table's last entry."""
    is_unseen: str
    is_unreadable: str


def read_column(graph: Graph, column: Column, name: str) -> Finding:
    if column.is_numeric:
        state, is_unreadable = _read_numbers(graph, column, graph.input(name, np.float64))
    else:
        state, is_unreadable = _read_texts(graph, column, graph.input(name, object))
    return Finding(state, graph("Equal", state, UNSEEN), is_unreadable)


def _missing_state(column: Column) -> int:
    return column.n_states - 1 if column.has_missing else UNSEEN


def _read_numbers(graph: Graph, column: Column, cells: str) -> tuple[str, str]:
    cuts = column.cuts or ()
    passed = graph("Greater", graph("Unsqueeze", cells, [1]), [*cuts, np.inf])
    state = graph("ReduceSum", graph("Cast", passed, to=INT64), [1], keepdims=0)
    codes = {code: state for state, code in enumerate(column.special, len(cuts) + 1)}
    codes |= dict.fromkeys(column.notation.missing_numbers, _missing_state(column))
    for code, own in codes.items():
        state = graph("Where", graph("Equal", cells, float(code)), own, state)
    state = graph("Where", graph("IsNaN", cells), _missing_state(column), state)
    return state, graph("IsInf", cells)


def _read_texts(graph: Graph, column: Column, cells: str) -> tuple[str, str]:
    """ONNX can neither trim a text nor change its case, so the usual cases are all listed."""
    spellings = Spellings.of(column)
    states = {case: state for text, state in spellings.lower.items() for case in cases_of(text)}
    for value in map(str, column.values or ()):
        states[value] = spellings.lower.get(value.lower(), UNLISTED)
    states |= spellings.exact | spellings.padded
    states[""] = column.states.get("", _missing_state(column))
    state = graph(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        keys_strings=list(states),
        values_int64s=list(states.values()),
        default_int64=UNLISTED,
    )
    known = _any_of([*spellings.lower, *spellings.exact])
    doubts = [rf".*[^{spellings.plain_signs}].*", rf" *(?i:{known}|\?|) *"]
    is_doubtful = graph("RegexFullMatch", cells, pattern=f"(?s:{'|'.join(doubts)})")
    if spellings.doubts_digits:
        odd = graph("RegexFullMatch", cells, pattern=".*[0-9].*")
        if not spellings.doubts_whole_numbers:
            odd = graph(
                "And", odd, graph("Not", graph("RegexFullMatch", cells, pattern=WHOLE_NUMBER))
            )
        is_doubtful = graph("Or", is_doubtful, odd)
    is_unlisted = graph("Equal", state, UNLISTED)
    return graph("Where", is_unlisted, UNSEEN, state), graph("And", is_unlisted, is_doubtful)


def _any_of(texts: Iterable[str]) -> str:
    distinct = sorted({text.lower() for text in texts})
    return "|".join(
        "".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in t) for t in distinct
    )

"""Methods' names, cut to fit a chart and still told apart."""

from collections import defaultdict
from collections.abc import Iterable

from mcges.model.drawing.labels import shortened
from mcges.wording import printable

NAME_LENGTH = 24
CONTEXT = 8


def labels_of(names: Iterable[str]) -> list[str]:
    """Names that would be cut alike show the part in which they differ, or else stay whole."""
    whole = [printable(name) for name in names]
    alike = defaultdict(list)
    for name in whole:
        alike[shortened(name, NAME_LENGTH)].append(name)
    label_of: dict[str, str] = {}
    for label, group in alike.items():
        label_of |= zip(group, _differences(group) if len(group) > 1 else [label], strict=True)
    labels = [label_of[name] for name in whole]
    return labels if len(set(labels)) == len(labels) else whole


def _differences(names: list[str]) -> list[str]:
    start = _shared_length(names)
    tail = _shared_length([name[start:][::-1] for name in names])
    return [_around(name, start - CONTEXT, len(name) - tail) for name in names]


def _shared_length(texts: list[str]) -> int:
    agree = [len(set(letters)) == 1 for letters in zip(*texts, strict=False)]
    return [*agree, False].index(False)


def _around(name: str, start: int, end: int) -> str:
    kept = f"{name[:CONTEXT]}…{name[start:end]}" if start > CONTEXT else name[:end]
    return kept + "…" * (end < len(name))

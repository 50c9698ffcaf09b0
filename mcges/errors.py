"""The faults that a user sees as one message, never as a traceback."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

MOST_QUESTIONS = 30


_noting: ContextVar[tuple[list[str], ...]] = ContextVar("noting", default=())


@dataclass(frozen=True)
class Option:
    """A setting that a message names, by its name in Python, with or without a value for it."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


class _Message(Exception):
    """`str` gives the wording for Python. A part may be another message, with its options."""

    def __init__(self, *parts: object) -> None:
        self.parts: list[object] = []
        for part in parts:
            self.parts += part.parts if isinstance(part, _Message) else [part]
        super().__init__(self.worded(str))

    @property
    def options(self) -> list[Option]:
        """The settings that the message names."""
        return [part for part in self.parts if isinstance(part, Option)]

    def worded(self, spell: Callable[[Option], str]) -> str:
        """The message, with each option as `spell` writes it."""
        return "".join(spell(p) if isinstance(p, Option) else str(p) for p in self.parts)


class McgesError(_Message):
    """Work that failed for a reason outside the input: a download, a full disk."""

    exit_status = 1


class InputError(McgesError, ValueError):
    """Bad usage or input. The message names the file, the place and the remedy."""

    exit_status = 2
    questions: Sequence["InputError"] = ()
    """The errors that this one lists, if it joins several."""


class McgesWarning(_Message, UserWarning):
    """Something that a user should know of, and that does not stop the work."""

    def __init__(self, *parts: object) -> None:
        super().__init__(*parts)
        for doubts in _noting.get():
            if self.fact not in doubts:
                doubts.append(self.fact)

    @property
    def fact(self) -> str:
        """The message without its remedy, which a later reader could not apply."""
        text, names_option, _ = self.worded(lambda _: "\0").partition("\0")
        before = text.rpartition(". ")[0]
        return f"{before}." if names_option and before else self.worded(lambda option: option.name)


@contextmanager
def noting_doubts() -> Iterator[list[str]]:
    """Yield a list that gains the `fact` of each warning that this thread gives in the block.

    `warnings.catch_warnings` would miss those that are filtered out, and is not safe with threads.
    """
    doubts: list[str] = []
    token = _noting.set((*_noting.get(), doubts))
    try:
        yield doubts
    finally:
        _noting.reset(token)


class Questions:
    """Gathers the refusals of independent checks, so that one message can list them all."""

    def __init__(self) -> None:
        self._errors: list[InputError] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Put off an `InputError` of the block until `ask`."""
        try:
            yield
        except InputError as error:
            self._errors += error.questions or [error]

    def ask(self) -> None:
        """Raise them, if there are any."""
        if len(errors := self._errors) == 1:
            raise errors[0]
        if errors:
            lines = [part for error in errors[:MOST_QUESTIONS] for part in ("\n- ", error)]
            more = [f"\n{len(errors) - MOST_QUESTIONS:,} more."] * (len(errors) > MOST_QUESTIONS)
            joined = InputError(f"{len(errors):,} columns need a decision:", *lines, *more)
            joined.questions = errors
            raise joined


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists the first few."""
    names = [str(option) for option in known]
    by_folded = {option.casefold(): option for option in names}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from {', '.join(names[:20])}{more}."

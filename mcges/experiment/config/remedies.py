"""Wording the remedies in the library's messages as keys of a config."""

import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any

import yaml

from mcges.errors import InputError, McgesWarning, Option

# These are set for a whole run, by a flag or an argument, and so are left for the caller to word.
_OF_THE_RUN = ("source", "paths", "data_dir")


def as_key(option: Option) -> str:
    """What to write in an entry, such as `na: [lost]`."""
    if option.value is ...:
        return f"the key `{option.name}`"
    entry = {option.name: option.value}
    written = yaml.safe_dump(entry, default_flow_style=True, allow_unicode=True, width=10_000)
    return f"`{written.strip()[1:-1]}`"


@contextmanager
def worded_as_keys(accepted: Container[str]) -> Iterator[None]:
    """Reword the block's errors and warnings for an entry that has only the `accepted` keys."""

    def worded(part: object) -> object:
        if not isinstance(part, Option) or part.name in _OF_THE_RUN:
            return part
        return as_key(part) if part.name in accepted else "a corrected copy of the file"

    def show_reworded(message: Warning | str, *place: Any) -> None:
        if isinstance(message, McgesWarning):
            # In an empty context, so that `noting_doubts` does not note the warning twice.
            message = Context().run(McgesWarning, *map(worded, message.parts))
        show(message, *place)

    with warnings.catch_warnings():
        show, warnings.showwarning = warnings.showwarning, show_reworded  # type: ignore[assignment]
        try:
            yield
        except InputError as error:
            raise InputError(*map(worded, error.parts)) from error

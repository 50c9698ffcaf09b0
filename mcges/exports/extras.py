"""The libraries that only some exports need."""

from importlib import import_module
from typing import Any

from mcges.errors import InputError


def imported(library: str, extra: str, purpose: str) -> Any:
    """Import the library, or raise an `InputError` that says how to install it."""
    try:
        return import_module(library)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs mcges's extra {extra!r}. To get it: pip install {library}"
        ) from error

"""Doing what a message advises."""

import warnings

import pytest

from mcges.errors import InputError, McgesWarning
from mcges.tables.loading import load_table


def message_of(call, match):
    """The first warning or error of a call, which must match."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises((InputError, McgesWarning), match=match) as caught:
            call()
    return caught.value


def followed(path, match, remedy=0, target="y", **options):
    """The table, read with one of the remedies of the message that it first gets, and no other."""
    option = message_of(lambda: load_table(path, target, **options), match).options[remedy]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return load_table(path, target, **options | {option.name: option.value})

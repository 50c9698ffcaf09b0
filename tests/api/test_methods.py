"""Settings that a method's name rules out, and how a setting is named in a message."""

import pytest

from mcges import InputError, McgesWarning
from mcges.api.methods import share_out
from mcges.cli.flags import as_flag


def test_a_limit_that_contradicts_the_name_is_refused():
    with pytest.raises(InputError) as refusal:
        share_out({"max_parents": 3}, ["KDB^1"])
    assert refusal.value.worded(as_flag).startswith("--max-parents 3 contradicts KDB^1")
    entries = share_out({"max_parents": 3}, ["KDB", "KDB^3", "MG_NB"])
    assert [entry["params"] for entry in entries] == [{"max_parents": 3}] * 3


def test_available_cases_are_named_by_their_own_flag():
    with pytest.warns(McgesWarning) as caught:
        share_out({"missing": "available"}, ["KDB", "sklearn.dummy.DummyClassifier"])
    assert caught[0].message.worded(as_flag).startswith("--missing available does not apply")

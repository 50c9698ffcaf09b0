"""OpenML's sets, from a server on loopback."""

import json
import socket
from collections import Counter

import numpy as np
import pytest

from mcges.api import run_experiment
from mcges.datasets import cache
from mcges.datasets.loading import load_openml
from mcges.errors import InputError, McgesError
from tests.datasets.server import fake_uci
from tests.experiment.support import write_config

ARFF = """@relation loans
@attribute serial numeric
@attribute amount numeric
@attribute branch {01,02,10}
@attribute purpose {'new car',other}
@attribute class {good,bad}
@data
""" + "".join(
    f"{n},1.234,01,'new car',good\n{n},?,10,other,bad\n{n},7,02,?,good\n" for n in range(5)
)


@pytest.fixture
def site(monkeypatch, tmp_path):
    def on_loopback(host, *arguments, find=socket.getaddrinfo):
        assert host == "127.0.0.1"
        return find(host, *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    with fake_uci(monkeypatch, tmp_path) as site:
        site.serve_openml(31, ARFF, ids=["serial"])
        yield site


def test_a_set_has_the_types_and_the_target_that_it_declares(site):
    table = load_openml("loans", 31)
    assert list(table.features) == ["amount", "branch", "purpose"]
    np.testing.assert_array_equal(table.features["amount"][:3], [1.234, np.nan, 7])
    assert table.features["branch"].cat.categories.tolist() == ["01", "02", "10"]
    assert table.features["purpose"].cat.codes[:3].tolist() == [0, 1, -1]
    assert table.labels[:3].tolist() == ["good", "bad", "good"]
    assert load_openml("loans", 31, target="branch").labels.name == "branch"


def test_it_is_downloaded_once_and_has_the_fingerprint_of_the_same_file(site, tmp_path):
    (tmp_path / "loans.arff").write_text(ARFF)
    file = {"path": "loans.arff", "target": "class", "drop": "serial"}
    config = write_config(tmp_path, [{"name": "theirs", "openml": 31}, file], ["NB"])
    facts = run_experiment(config, out=tmp_path / "out", report=False).record.datasets
    assert facts["theirs"].fingerprint == facts["loans"].fingerprint
    site.requests.clear()
    load_openml("loans", 31)
    assert site.requests == []
    next(cache.folder().iterdir()).write_bytes(b"damaged")
    assert len(load_openml("loans", 31).labels) == 15
    assert site.requests


@pytest.mark.parametrize("fault", ["502", "html", "cut", "cut, no length", "hang"])
def test_a_fault_that_passes_is_outlasted(site, monkeypatch, fault):
    monkeypatch.setenv("MCGES_TIMEOUT", "0.5" if fault == "hang" else "60")
    site.faults, site.faulty = [fault], "download"
    assert len(load_openml("loans", 31).labels) == 15
    assert socket.getdefaulttimeout() is None


def test_a_file_that_is_not_the_one_described_is_refused_and_not_kept(site):
    site.files["/data/v1/download/31"] = ARFF.replace("1.234", "1.235").encode()
    with pytest.raises(McgesError, match=r"download OpenML set 31: .*md5 .* give its `path`"):
        load_openml("loans", 31)
    assert not list(cache.folder().glob("*"))


def test_an_unknown_id_and_a_set_without_a_target_are_named(site):
    with pytest.raises(InputError, match="OpenML set 32 does not exist"):
        load_openml("loans", 32)
    site.serve_openml(33, ARFF, target="")
    with pytest.raises(InputError, match="declares 0 targets, so name one"):
        load_openml("loans", 33)


def test_a_table_that_is_cut_at_the_end_of_a_line_is_refused_after_three_transfers(site):
    site.files["/data/v1/download/31"] = "".join(ARFF.splitlines(keepends=True)[:-6]).encode()
    with pytest.raises(McgesError, match=r"cut short.*3 attempts"):
        load_openml("loans", 31)
    assert Counter(site.requests)["/data/v1/download/31"] == 3
    assert not list(cache.folder().glob("*"))


def test_the_transfer_that_is_checked_is_the_only_one(site):
    site.faults, site.faulty = [None, "cut, no length"], "download"
    assert len(load_openml("loans", 31).labels) == 15
    assert site.faults == ["cut, no length"]


def test_a_site_that_is_down_is_asked_as_often_as_the_message_says(site):
    site.faults = ["502"] * 10
    with pytest.raises(McgesError, match="3 attempts"):
        load_openml("loans", 31)
    assert len(site.requests) == 3


@pytest.mark.parametrize(
    "stated",
    [
        {"ignore_attribute": ["amount", "branch"]},
        {"ignore_attribute": '"amount", branch'},
        {"ignore_attribute": "amount", "row_id_attribute": "branch"},
    ],
)
def test_columns_that_the_description_says_to_ignore_are_no_features(site, stated):
    reply = json.loads(site.files["/api/v1/json/data/31"])
    reply["data_set_description"] |= stated
    site.files["/api/v1/json/data/31"] = json.dumps(reply).encode()
    assert list(load_openml("loans", 31).features) == ["purpose"]

import dataclasses
import subprocess
import sys
from importlib.resources import files

import pandas as pd
import pytest

from mcges.datasets import catalogue
from mcges.datasets.catalogue import bundled_text
from mcges.datasets.loading import load_dataset
from mcges.errors import InputError, McgesError
from tests.datasets.server import text_frame

# N, n and r_c as in Table 1, but for mushroom's N (5643 there) and soybean's r_c (19).
SIZES = {
    "iris": (150, 4, 3),
    "car": (1728, 6, 4),
    "nursery": (12960, 8, 5),
    "breast": (683, 9, 2),
    "tictac": (958, 9, 2),
    "glass": (214, 9, 6),
    "mofn-3-7-10": (1324, 10, 2),
    "wine": (178, 13, 3),
    "crx": (653, 15, 2),
    "voting": (435, 16, 2),
    "tumor": (132, 17, 18),
    "lymphography": (148, 18, 4),
    "mushroom": (5644, 22, 2),
    "iono": (351, 34, 2),
    "dermatology": (358, 34, 6),
    "soybean": (562, 35, 15),
    "kr-vs-kp": (3196, 36, 2),
    "molecular": (106, 57, 2),
}


def test_the_sets_have_the_papers_order_and_sizes():
    tables = map(load_dataset, catalogue.names())
    sizes = [(t.name, (*t.features.shape, len(t.labels.cat.categories))) for t in tables]
    assert sizes == list(SIZES.items())


@pytest.mark.parametrize("name", SIZES)
def test_a_table_holds_what_pandas_reads_from_its_file(name):
    table = load_dataset(name, missing="category")
    expected = text_frame(name).replace("", None)
    for column in expected:
        kind = float if column in catalogue.find(name).numeric else "category"
        expected[column] = expected[column].astype(kind)
    loaded = table.features.join(table.labels)
    pd.testing.assert_frame_equal(loaded, expected, check_categorical=False, check_exact=True)


def test_the_rule_for_missing_cells_can_be_overridden():
    assert len(load_dataset("voting", missing="drop").labels) == 232
    assert len(load_dataset("soybean", missing="category").labels.cat.categories) == 19


def test_breasts_scores_are_nominal_and_in_order():
    scores = load_dataset("breast").features["clump-thickness"]
    assert list(scores.cat.categories) == [str(score) for score in range(1, 11)]


def test_mofn_is_every_pattern_and_300_of_them_again():
    table = load_dataset("mofn-3-7-10")
    bits = table.features.astype(int)
    assert bits.value_counts().value_counts().to_dict() == {1: 724, 2: 300}
    assert ((bits.loc[:, "Bit-2":"Bit-8"].sum(axis=1) >= 3) == (table.labels == "1")).all()


def test_every_copy_is_credited():
    credit = files("mcges.data").joinpath("README.md").read_text(encoding="utf-8")
    for entry in catalogue.entries().values():
        if entry.uci:
            assert all(fact in credit for fact in (entry.creators, entry.doi, entry.copied_from))


@pytest.mark.parametrize("change", [{"fingerprint": "0" * 64}, {"name": "absent"}])
def test_a_damaged_copy_is_refused(change):
    with pytest.raises(McgesError, match="fingerprint"):
        bundled_text(dataclasses.replace(catalogue.find("iris"), **change))


@pytest.mark.parametrize(
    ("arguments", "offer"),
    [(["Iriss"], "'iris'"), (["iris", "UCI"], "'uci'"), (["iris", "bundled", "dropp"], "'drop'")],
)
def test_a_slip_is_offered_the_nearest_name(arguments, offer):
    with pytest.raises(InputError, match=f"Did you mean {offer}"):
        load_dataset(*arguments)


def test_bundled_sets_load_no_network_library():
    code = (
        "import sys; from mcges.datasets.loading import load_dataset; load_dataset('iris');"
        "assert not {'ucimlrepo', 'tenacity', 'requests'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

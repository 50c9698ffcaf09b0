import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from mcges.cli.main import main
from mcges.datasets import cache, catalogue, download, transport
from mcges.datasets.loading import load_dataset, load_uci
from mcges.errors import InputError, McgesError, McgesWarning
from tests.datasets.server import fake_uci, text_frame

AT_UCI = [name for name, entry in catalogue.entries().items() if entry.uci]
FAULTS = {
    "hang": "timed out",
    "stall": "timed out",
    "502": "502 Bad Gateway",
    "html": "HTML page",
    "cut": "cut short",
    "cut, no length": "cut short",
}
CLAIMS = pd.DataFrame(
    {
        "case": range(6),
        "cover": ["None", "NA", "full", "?", "None", "full"],
        "zone": ["007", "7", "12", "007", "12", "7"],
        "age": ["31", "45.5", "", "52", "NaN", "28"],
        "class": ["yes", "no", "yes", "no", "yes", "no"],
    }
)


@pytest.fixture
def site(monkeypatch, tmp_path):
    with fake_uci(monkeypatch, tmp_path) as site:
        site.serve_table(53, text_frame("iris"))
        site.serve_archive("lymphography", text_frame("lymphography"))
        site.serve_table(900, CLAIMS, numeric=["age"], ids=["case"])
        yield site


def run(*arguments):
    return CliRunner().invoke(main, ["datasets", *arguments], catch_exceptions=False)


def cached():
    return list(cache.folder().glob("*"))


def assert_download_equals_bundled(name):
    bundled, downloaded = (load_dataset(name, source) for source in ("bundled", "uci"))
    pd.testing.assert_frame_equal(downloaded.features, bundled.features, check_exact=True)
    pd.testing.assert_series_equal(downloaded.labels, bundled.labels)


@pytest.mark.variants
@pytest.mark.parametrize("name", AT_UCI)
def test_each_archive_gives_the_bundled_table(site, name):
    site.files.clear()
    site.serve_archive(name, text_frame(name))
    assert_download_equals_bundled(name)
    assert site.requests[-1].endswith(".zip")


def test_crx_with_reversed_columns_shuffled_rows_and_other_spellings(site):
    frame = text_frame("crx").rename(columns={"class": "A16"}).sample(frac=1, random_state=0)
    frame["A14"] = frame["A14"].astype(object).replace("", None).astype(float)  # 202.0
    frame["A11"] = frame["A11"].str.zfill(2)
    frame["A1"] = frame["A1"].str.upper().replace("", "?")
    site.serve_table(27, frame.iloc[:, ::-1], targets=["A16"])
    assert_download_equals_bundled("crx")
    assert site.requests == ["/api/dataset?id=27", "/static/public/27/data.csv"]


def test_columns_of_other_names_are_matched_by_position(site):
    frame = text_frame("wine").rename(columns={"od280-od315": "0D280_0D315_of_diluted_wines"})
    site.serve_table(109, frame)
    assert_download_equals_bundled("wine")


def test_the_archive_stands_in_for_an_api_that_is_wrong(site):
    site.serve_table(53, text_frame("iris").iloc[:, 1:])
    site.serve_archive("iris", text_frame("iris"))
    assert_download_equals_bundled("iris")


def change_record(site, uci_id, **changes):
    reply = json.loads(site.files[f"/api/dataset?id={uci_id}"])
    reply["data"] |= changes
    site.files[f"/api/dataset?id={uci_id}"] = json.dumps(reply).encode()


@pytest.mark.parametrize(
    "change",
    [
        {"num_instances": 151},
        {"num_instances": "many"},
        {"data_url": 5},
        {"variables": []},
        {"variables": [{"name": "absent", "role": "Feature", "type": "Real"}]},
    ],
)
def test_a_record_that_misdescribes_its_table_is_refused_or_the_archive_used(site, change):
    change_record(site, 900, **change)
    with pytest.raises(McgesError, match="give its `path`"):
        load_uci("claims", 900)
    assert cached() == []
    change_record(site, 53, **change)
    site.serve_archive("iris", text_frame("iris"))
    assert_download_equals_bundled("iris")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b'{"status": 500, "message": "Try later"}', "answered 500"),
        (b"<h1>Bad gateway</h1>", "HTML"),
        (b"\xef\xbb\xbf<!-- proxy --><html>", "HTML"),
    ],
)
def test_the_sites_own_fault_is_not_blamed_on_the_id(site, reply, message):
    site.files["/api/dataset?id=900"] = reply
    with pytest.raises(McgesError, match=f"{message}.*3 attempts") as caught:
        load_uci("claims", 900)
    assert caught.value.exit_status == 1


def test_a_second_load_comes_from_the_cache(site):
    for _ in range(2):
        assert_download_equals_bundled("iris")
        assert len(load_uci("claims", 900).labels) == 6
    assert len(site.requests) == 4


def test_a_passing_fault_is_retried(site):
    site.faults = ["502", "cut"]
    assert_download_equals_bundled("iris")
    assert not site.faults


@pytest.mark.variants
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("name", "faulty"), [("iris", "/api"), ("iris", "data.csv"), ("lymphography", ".zip")]
)
def test_a_lasting_fault_is_named_and_nothing_is_cached(site, monkeypatch, fault, name, faulty):
    if FAULTS[fault] == "timed out":
        monkeypatch.setenv("MCGES_TIMEOUT", "0.15")
    site.faults, site.faulty = [fault] * 3, faulty
    result = run("fetch", name)
    assert result.exit_code == 1
    assert FAULTS[fault] in result.stderr and "3 attempts" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert cached() == []


def test_a_server_that_trickles_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUTS_PER_FILE", 0.002)
    site.faults = ["trickle"] * 3
    with pytest.raises(McgesError, match="unfinished after"):
        load_dataset("iris", "uci")


def test_too_large_a_file_is_refused(site, monkeypatch):
    monkeypatch.setattr(transport, "MAX_BYTES", 100)
    with pytest.raises(McgesError, match="larger than the limit"):
        load_uci("claims", 900)


def test_changed_data_is_refused_and_the_other_sets_are_still_fetched(site):
    frame = text_frame("iris")
    frame.iloc[34, 3] = "0.2"
    site.serve_table(53, frame)
    site.serve_archive("iris", frame)
    result = run("fetch", "iris", "lymphography")
    assert result.exit_code == 1 and "does not match its fingerprint" in result.stderr
    assert [path.name for path in cached()] == ["lymphography.csv.gz"]


def test_a_failed_refresh_keeps_the_earlier_download(site):
    run("fetch", "iris")
    site.faults = ["html"] * 3
    assert run("fetch", "iris", "--fresh").exit_code == 1
    assert run("verify", "iris").stdout == "iris: bundled copy ok; download ok\n"


@pytest.mark.parametrize("damage", ["truncated", "edited"])
def test_a_damaged_cache_is_reported_and_replaced(site, damage):
    run("fetch", "iris")
    [path] = cached()
    if damage == "edited":
        cache.write("iris.csv", cache.read("iris.csv").replace("5.1", "5.2"))
    else:
        path.write_bytes(path.read_bytes()[:100])
    result = run("verify")
    assert result.exit_code == 1 and result.stdout.count("DAMAGED") == 1
    assert cached() == []
    assert_download_equals_bundled("iris")


def test_a_cache_that_cannot_be_written_only_warns(site, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.warns(McgesWarning, match="MCGES_CACHE"):
        assert_download_equals_bundled("iris")


@pytest.mark.parametrize(
    ("variable", "value"),
    [("MCGES_TIMEOUT", "soon"), ("MCGES_TIMEOUT", "0"), ("MCGES_UCI_URL", "127.0.0.1")],
)
def test_a_bad_setting_is_named(site, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    result = run("fetch", "iris")
    assert result.exit_code == 2 and f"{variable} is {value!r}" in result.stderr


def test_any_set_is_typed_as_uci_declares_and_its_words_stay_words(site):
    table = load_uci("claims", 900)
    assert (table.name, list(table.features)) == ("claims", ["cover", "zone", "age"])
    assert list(table.features["cover"].cat.categories) == ["NA", "None", "full"]
    assert list(table.features["zone"].cat.categories) == ["007", "12", "7"]
    assert table.features["age"].fillna(0).tolist() == [31, 45.5, 0, 52, 0, 28]
    assert table.labels.tolist() == CLAIMS["class"].tolist()


def test_columns_of_any_set_can_be_chosen(site):
    table = load_uci("claims", 900, target="Zone", drop=["cover"], nominal=["age"])
    assert (table.labels.name, table.features.dtypes.to_dict()) == ("zone", {"age": "category"})


def test_one_of_several_targets_must_be_chosen_and_the_others_are_no_features(site):
    site.serve_table(900, CLAIMS, targets=["zone", "class"], ids=["case"])
    with pytest.raises(InputError, match=r"2 targets.*zone, class"):
        load_uci("claims", 900)
    assert list(load_uci("claims", 900, target="class").features) == ["cover", "age"]


def test_an_unknown_id_is_bad_input(site):
    with pytest.raises(InputError, match="no table for the id 901"):
        load_uci("claims", 901)


def test_an_id_that_the_api_gets_wrong_comes_from_its_archive(site):
    assert load_uci("lymph", 63).features.shape == (148, 18)


@pytest.mark.parametrize("fault", ["502", "html", "cut", "cut, no length"])
def test_a_faulty_download_without_a_fingerprint_is_not_cached(site, fault):
    site.faults, site.faulty = [fault] * 3, "data.csv"
    with pytest.raises(McgesError, match=FAULTS[fault]):
        load_uci("claims", 900)
    assert cached() == []


def test_a_cache_of_the_first_format_is_read(site):
    cache.folder().mkdir(parents=True)
    sample = Path(__file__).parents[1] / "samples" / "uci-cache-v1.json.gz"
    shutil.copy(sample, cache.folder() / f"{download.served_key(900)}.gz")
    assert load_uci("claims", 900).labels.tolist() == CLAIMS["class"].tolist()
    assert site.requests == []


def test_list_gives_the_true_sizes_and_on_request_the_credits():
    rows = {line.split()[0]: line.split()[1:6] for line in run().stdout.splitlines()[2:20]}
    assert rows["mushroom"] == ["8124", "5644", "22", "0", "2"]
    assert rows["soybean"] == ["683", "562", "35", "0", "15"]
    assert "Fisher" in run("list", "iris").stdout

"""Headers of several rows, and R's header that is one cell short."""

import openpyxl
import pytest

from mcges.errors import InputError, McgesWarning
from mcges.tables.loading import load_frame, load_table
from tests.tables.loans import assert_holds_loans, loans, saved
from tests.tables.remedies import followed, message_of

pytestmark = pytest.mark.filterwarnings("error")

NAMES, _, ROWS = loans().to_csv(index=False, lineterminator="\n").partition("\n")
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(7))
BELOW = {
    "SurveyMonkey": ([2], "Open-Ended Response,,Response,Response,Response,Response,Response"),
    "Qualtrics": (
        [2, 3],
        f'"How much,\nin all?",Age?,Where?,Which?,Covered?,Own?,Paid?\n{IMPORT_IDS}',
    ),
    "Orange": ([2, 3], "c,c,d,d,d,d,d\n,,,,,,class"),
    "Orange, with short rows": ([2, 3], "continuous,continuous,discrete,d,d,d,late repaid\nmeta"),
    "units": ([2], "EUR,years,,,,,"),
    "one unit": ([2], ",years,,,,,"),
    "another language": ([2], ",,Stadt,,Schutz,Eigner,Stand"),
}


@pytest.mark.parametrize("kind", BELOW)
@pytest.mark.parametrize("title", ["", "Loans\n\n"])
def test_more_header_rows_are_named_and_can_be_skipped(tmp_path, kind, title):
    rows, below = BELOW[kind]
    path, above = saved(tmp_path, f"{title}{NAMES}\n{below}\n{ROWS}"), title.count("\n")
    named = f"line {above + 1} is taken as the header, but the next.*line {above + 2}"
    (remedy,) = message_of(lambda: load_table(path, "status"), named).options
    assert remedy.value == [above + row for row in rows]
    assert_holds_loans(followed(path, named, target="status"))
    assert load_frame(path, skip_rows=remedy.value).frame.shape == (80, 7)


def test_a_short_survey_of_words_alone(tmp_path):
    path = saved(tmp_path, "id,q1,y\n,Response,Response\nA,yes,a\nB,no,b\nC,no,a\n")
    assert list(followed(path, "line 2: Response").labels) == ["a", "b", "a"]


@pytest.mark.parametrize("last", ["Response", "Answer", ""])
@pytest.mark.parametrize("in_workbook", [False, True])
def test_a_question_over_several_columns(tmp_path, last, in_workbook):
    options = ["Car", "Bike", "Boat", "Van", "Bus"]
    rows = [["Which do you own?", "", "", "", "", "returns"], [*options, last]]
    rows += [
        [*(o * (n >> at & 1) for at, o in enumerate(options)), "ny"[n % 3 % 2]] for n in range(32)
    ]
    path = saved(tmp_path, "\n".join(map(",".join, rows)))
    if in_workbook:
        book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
        for row in rows:
            book.active.append(row)
        book.save(path)
    table = followed(path, "1 is taken as the header.* 2: Car, Bike", target="returns")
    assert list(table.features) == [
        "Which do you own?",
        *(f"Which do you own? {o}" for o in options[1:]),
    ]
    assert table.features.notna().sum().tolist() == [16] * 5


@pytest.mark.parametrize(
    "first", ["NA,NA,,,,,late", "?,?,Oslo,,,,late", "1,2,Oslo,9,part,True,late"]
)
def test_an_unusual_first_case_is_a_case(tmp_path, first):
    assert len(load_table(saved(tmp_path, f"{NAMES}\n{first}\n{ROWS}"), "status").labels) == 81


@pytest.mark.parametrize("given", ["1,3", ["1", "3"], (3, 1)])
def test_any_rows_can_be_skipped(tmp_path, given):
    path = saved(tmp_path, f"a;b;c\n{NAMES}\nragged\n{ROWS}")
    assert_holds_loans(load_table(path, "status", skip_rows=given))


@pytest.mark.parametrize("given", [0, "two", [-1], "2;3"])
def test_a_row_to_skip_is_a_number_from_one(tmp_path, given):
    with pytest.raises(InputError, match="skip_rows= takes row numbers from 1"):
        load_table(saved(tmp_path, f"{NAMES}\n{ROWS}"), "status", skip_rows=given)


@pytest.mark.parametrize(
    ("separator", "decimal"), [(" ", "."), (" ", ","), ("\t", "."), (",", "."), (";", ",")]
)
@pytest.mark.parametrize("row_name", ["{}", "Loan {}"])
def test_rs_row_names_are_left_out(tmp_path, separator, decimal, row_name):
    frame = loans().rename(index=row_name.format)
    text = frame.to_csv(sep=separator, decimal=decimal, quoting=2, index_label=False)
    assert_holds_loans(load_table(saved(tmp_path, text), "status"))
    assert list(load_frame(saved(tmp_path, text)).frame) == list(frame)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_rs_table_with_a_remark_and_an_escaped_quote(tmp_path, separator):
    rows = [['"x"', '"y"'], ['"1"', r'"5\" disk"', '"a"'], ['"2"', '"tape"', '"b"']]
    path = saved(tmp_path, "# made by R\n" + "\n".join(map(separator.join, rows)))
    assert list(load_table(path, "y").features["x"]) == ['5" disk', "tape"]


@pytest.mark.parametrize("separator", [" ", ","])
def test_row_names_without_quotes_get_a_warning(tmp_path, separator):
    path = saved(tmp_path, "x y\n1 5 a\n2 5 b\n4 7 a\n".replace(" ", separator))
    with pytest.warns(McgesWarning, match="one cell more than the header"):
        assert list(load_table(path, "y").features["x"]) == [5, 5, 7]

"""However a table is saved, the same frame comes back."""

import csv
import datetime
import gzip
import io
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions, find_column
from skactiverank._tables._files._read import read_table

HEADER = "id,name,amount,opened\n"
BODY = "007,José,1250.5,2024-01-15\n012,Zoë,-3.25,2024-02-03\n100,René,,2023-12-28\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "012", "100"],
        "name": ["José", "Zoë", "René"],
        "amount": [1250.5, -3.25, np.nan],
        "opened": np.array(["2024-01-15", "2024-02-03", "2023-12-28"], "M8[us]"),
    }
)
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Zoë", '"Zoë"'),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode()),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on header": HEADER.replace("\n", ",\n") + BODY,
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Loans, by branch\nExported,2024-05-01\n\n" + CLEAN,
    "comments": "# Source: ledger\n" + CLEAN + "(3 rows)\n",
    "group names": "Who,,What,When\n" + CLEAN,
    "codes": "X1,X2,X3,X4\n" + CLEAN,
    "units": HEADER + ",,EUR,\n" + BODY,
    "dashes for units": HEADER + ",,-,-\n" + BODY,
    "total and note": CLEAN + "Total,,1247.25,\n\nFigures are provisional\n",
    "joined files": CLEAN.replace("\n100", f"\n{HEADER}100"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_text_gives_the_same_frame(way, saved):
    assert_frame_equal(read_table(saved(SAVED[way])).frame, EXPECTED)


def test_a_workbook_gives_the_same_frame(workbook):
    rows = [[None if pd.isna(x) else x for x in row] for row in EXPECTED.to_numpy()]
    path = workbook(Notes=[["Read me"]], Loans=[["Q1"], [], list(EXPECTED), *rows])
    table = read_table(path.rename(path.with_suffix(".xls")))
    assert_frame_equal(table.frame, EXPECTED)
    assert table.lines.tolist() == [4, 5, 6]
    assert "sheet 'Loans', header on line 3" in table.describe()
    assert "'Notes'" in table.describe()


def test_an_old_workbook_gives_the_same_frame():
    assert_frame_equal(
        read_table(Path(__file__).with_name("loans.xls")).frame, EXPECTED
    )


def test_parquet_keeps_a_named_index_and_drops_row_numbers(tmp_path):
    path = tmp_path / "pool.parquet"
    EXPECTED.set_index("id").to_parquet(path)
    assert_frame_equal(read_table(path).frame[list(EXPECTED)], EXPECTED)
    EXPECTED.set_axis([5, 2, 9]).to_parquet(path)
    assert_frame_equal(read_table(path).frame, EXPECTED)


@pytest.mark.parametrize("ids", [range(1, 501), range(1000, 0, -2)])
def test_parquet_keeps_ids_that_count_evenly(ids, tmp_path):
    path = tmp_path / "pool.parquet"
    pd.DataFrame({"x": 0.5}, index=pd.RangeIndex(ids, name="id")).to_parquet(path)
    frame = read_table(path, text_columns=["id"]).frame
    assert frame["id"].tolist() == list(map(str, ids))


def test_parquet_types_become_the_usual_four(tmp_path):
    path = tmp_path / "pool.parquet"
    source = {
        "id": [123456789012345, 7],
        "long": [2**62 + 1, 1],
        "money": [Decimal("1.50"), None],
        "day": [datetime.date(9999, 12, 31), None],
        "grade": pd.Categorical(["1", "2"]),
        "flag": pd.array([True, None], "boolean"),
    }
    pd.DataFrame(source).to_parquet(path)
    frame = read_table(path, text_columns=["id"]).frame
    assert frame.iloc[0].tolist() == [
        *("123456789012345", str(2**62 + 1), 1.5),
        *(datetime.datetime(9999, 12, 31), "1", True),
    ]
    assert frame.isna().iloc[1].tolist() == [False, False, True, True, False, True]


def test_several_tables_in_a_workbook_need_a_choice(workbook):
    path = workbook(May=[["a", "b"], [1, 2]], June=[["a", "b"], [3, 4]])
    with pytest.raises(FileError, match=r"'May', 'June'.*--sheet"):
        read_table(path)
    for sheet in "june", "2":
        assert read_table(path, ReadOptions(sheet=sheet)).frame["a"].tolist() == [3]
    with pytest.raises(FileError, match="no sheet 'July'"):
        read_table(path, ReadOptions(sheet="July"))


def test_options_override_detection(saved):
    path = saved("x;y\na;b\nŁódź;1.234\n".encode("cp1250"))
    options = ReadOptions("semicolon", ",", "cp1250", header=2)
    assert read_table(path, options).frame.to_dict("list") == {
        "a": ["Łódź"],
        "b": [1234],
    }
    assert len(read_table(path, ReadOptions(encoding="cp1250", header=0)).frame) == 3


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("1,a\n2,b\n3,a\n", ["column_1", "column_2"], 3),
        ("?,a\n2,b\n3,a\n", ["column_1", "column_2"], 3),
        ("a,x\nb,y\na,y\nb,x\n", ["column_1", "column_2"], 4),
        ("A11 6 A34\nA12 48 A32\n", ["column_1", "column_2", "column_3"], 2),
        ("grade,region\na,x\nb,y\n", ["grade", "region"], 2),
        ("0,1,2\n0.5,1.5,2.5\n3.5,1,2\n", ["0", "1", "2"], 2),
        ("firm,2023,2024\na,5,7\nb,1,9\n", ["firm", "2023", "2024"], 2),
        (",score\n0,0.5\n1,0.7\n", ["column_1", "score"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ("name\nAnn Lee\nBo Li\n", ["name"], 2),
        ("Exported,2024-05-01\n\nid,x\n1,2\n3,4\n", ["id", "x"], 2),
        ("id,x\nA1,about 5\nA2,6\nA3,7\nA4,8\n", ["id", "x"], 4),
        ("firm,land,x\nShell,NL,6\nBP,UK,7\nTotal,FR,8\n", ["firm", "land", "x"], 3),
    ],
)
def test_headers_are_told_from_data(text, names, n_rows, saved):
    frame = read_table(saved(text)).frame
    assert (list(frame), len(frame)) == (names, n_rows)


@pytest.mark.parametrize("n_rows", [5, 500])
@pytest.mark.parametrize("note", ["plain", "a, b", 'a "b"', "two\nlines"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_row_knows_its_line(n_rows, note, end, saved):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=end, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([["Title", "", "", ""], [], ["line", "note"]])
    lines = [4 + i * (1 + note.count("\n")) + (i > n_rows - 3) for i in range(n_rows)]
    for i, line in enumerate(lines):
        writer.writerows([[]] * (i == n_rows - 2) + [[line, note]])
    table = read_table(saved(text.getvalue()))
    assert table.lines.tolist() == lines
    assert table.frame.to_dict("list") == {"line": lines, "note": [note] * n_rows}


def test_the_description_lists_what_was_understood(saved):
    path = saved("Loans\n" + SAVED["decimal comma"].replace("name", "\x1b[2Jname"))
    assert read_table(path).describe().splitlines() == [
        f"Read {path}: text, separator semicolon, encoding utf-8, header on line 2, "
        "decimal comma.",
        "3 rows and 4 columns:",
        "  id             text",
        "  '\\x1b[2Jname'  text",
        "  amount         number, 1 missing",
        "  opened         date",
        "Skipped 1 line above the header.",
    ]


def test_columns_are_found_by_a_loosely_typed_name():
    frame = pd.DataFrame(columns=["Loan ID", "amount", "AMOUNT"])
    assert find_column(frame, "loanid") == "Loan ID"
    assert find_column(frame, "AMOUNT") == "AMOUNT"
    with pytest.raises(FileError, match="any of the columns 'amount', 'AMOUNT'"):
        find_column(frame, "Amount")
    with pytest.raises(FileError, match=r"Did you mean 'Loan ID'\?"):
        find_column(frame, "loan_id")


@pytest.mark.parametrize(
    ("name", "n_rows", "stated"),
    [
        ("bank_semicolon_quotes", 4521, {"sep": ";"}),
        ("taiwan_two_header_rows", 5000, {"header": 1}),
        (
            "adult_noheader_questionmarks",
            5000,
            {
                "names": [f"column_{j}" for j in range(1, 16)],
                "skipinitialspace": True,
                "na_values": "?",
            },
        ),
    ],
)
def test_real_files_read_as_pandas_does_when_told_how(
    name, n_rows, stated, shared_data
):
    path = shared_data / "as-saved" / f"{name}.csv"
    table = read_table(path)
    assert (len(table.frame), table.warnings) == (n_rows, ())
    assert_frame_equal(table.frame, pd.read_csv(path, **stated))

"""Cells become the right numbers, dates and text, or the doubt is named."""

import numpy as np
import pandas as pd
import pytest

from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._read import read_table


@pytest.fixture
def column(saved):
    def read(*cells, like=None, **options):
        text = "n;x\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
        return read_table(saved(text), ReadOptions(**options), like=like).frame["x"]

    return read


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "-2e3", ".5", "+7"], [1.5, -2000, 0.5, 7]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1.234.567", "12"], [1234567, 12]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["(12.5)", "3.5-", "−4", "１２"], [-12.5, -3.5, -4, 12]),
        (["$1,200.50", "-$3", "$-4", "($5)"], [1200.5, -3, -4, -5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "100 %", "0"], [0.125, 1, 0]),
        (["1", "NA", "?", "-", "Unknown", ""], [1] + [np.nan] * 5),
        (["1", "inf"], [1, np.inf]),
    ],
)
def test_numbers(cells, numbers, column):
    np.testing.assert_array_equal(column(*cells).to_numpy(), numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["1234567890123456", "1"],
        ["$5", "€5"],
        ["5%", "5"],
        ["1.5", "2,5"],
        ["1,2,3", "4"],
        ["1.2.10", "1.3.11"],
        ["yes", "no"],
        ["none", "unknown", "-"],
        ["2024-02-30", "2024-01-01"],
        ["13/01/2024", "01/13/2024"],
    ],
)
def test_what_is_not_surely_a_number_or_date_stays_text(cells, column):
    assert column(*cells).tolist() == cells


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-02-01"], "2024-02-01"),
        (["2024/2/1 9:05"], "2024-02-01T09:05"),
        (["01.02.2024"], "2024-02-01"),
        (["01/02/2024", "31/01/2024"], "2024-02-01"),
        (["2/1/24 12:30 AM", "1/31/24 1:00 PM"], "2024-02-01T00:30"),
        (["1-Feb-85"], "1985-02-01"),
        (["01FEB2024"], "2024-02-01"),
        (["February 1, 2024 1:00:30 pm"], "2024-02-01T13:00:30"),
        (
            ["2024-02-01T00:30:00.25+01:00", "2024-02-01T00:00Z"],
            "2024-01-31T23:30:00.25",
        ),
        (["31/12/9999", "-"], "9999-12-31"),
    ],
)
def test_dates(cells, first, column):
    assert column(*cells).to_numpy()[0] == np.datetime64(first)


def test_booleans_keep_their_gaps(column):
    assert column("TRUE", "false").dtype == bool
    assert column("TRUE", "false", "").fillna("gap").tolist() == [True, False, "gap"]


@pytest.mark.parametrize(
    ("cell", "option", "readings"),
    [
        ("1.234", "decimal", {".": 1.234, ",": 1234}),
        ("1,234", "decimal", {".": 1234, ",": 1.234}),
        (
            "01/02/2024",
            "dates",
            {"dmy": pd.Timestamp("2024-02-01"), "mdy": pd.Timestamp("2024-01-02")},
        ),
    ],
)
def test_two_readings_need_the_option(cell, option, readings, column):
    with pytest.raises(FileError, match=f"line 3: '{cell}' in column 'x'.*--{option}"):
        column("", cell)
    for stated, value in readings.items():
        assert column(cell, **{option: stated})[0] == value


def test_other_columns_settle_the_doubt(saved):
    frame = read_table(saved("a;b;c;d\n1.234;0,5;01/02/2024;12/31/2024\n")).frame
    assert (frame["a"][0], frame["c"][0]) == (1234, pd.Timestamp("2024-01-02"))
    assert read_table(saved("a,b\n1.234,5\n")).frame["a"][0] == 1.234


def test_a_workbooks_own_numbers_ignore_the_decimal_mark_of_its_text(workbook):
    path = workbook(S=[list("abcd"), [1.234, "0,5", "12.000", 1.234], [2, "1", 3, "-"]])
    for options in ReadOptions(), ReadOptions(decimal=","):
        assert read_table(path, options).frame.iloc[0].tolist() == [
            1.234,
            0.5,
            12000,
            1.234,
        ]


def test_text_among_a_workbooks_numbers_follows_the_decimal_mark(workbook):
    path = workbook(S=[["id", "x"], ["a", 1.5], ["b", "1,250"], ["c", 2.125]])
    for mark, value in {",": 1.25, ".": 1250}.items():
        frame = read_table(path, ReadOptions(decimal=mark)).frame
        assert frame["x"].tolist() == [1.5, value, 2.125]
    with pytest.raises(FileError, match=r"line 3: '1,250'.*--decimal"):
        read_table(path)


@pytest.mark.parametrize("start", ["a|", "a;", "a\t", "a b ", ""])
def test_only_commas_between_columns_vouch_for_a_decimal_point(start, saved):
    header = start.replace("a", "id").replace("b", "name") + "x\n"
    path = saved(header + "".join(f"{start}{x}\n" for x in ["1.200", "25.000", "950"]))
    with pytest.raises(FileError, match=r"line 2: '1.200'.*--decimal"):
        read_table(path)


def test_one_dirty_cell_is_pointed_out(saved):
    cells = [str(i) for i in range(2000)]
    cells[1500] = "about 5"
    table = read_table(saved("x\n" + "\n".join(cells)))
    assert table.frame["x"].tolist() == cells
    assert "on line 1502 'about 5' is not a number" in table.describe()


def test_text_columns_stay_as_written(saved, workbook):
    table = read_table(
        saved("ID,x\n1.0,1\nNA,2\n1.2E+17,3\n"), text_columns=["id", "no"]
    )
    assert table.frame["ID"].tolist() == ["1.0", "NA", "1.2E+17"]
    assert "line 4. A spreadsheet may have rounded" in table.warnings[0]
    path = workbook(S=[["id", "x"], [7.0, 1], [123456789012345, 2]])
    ids = read_table(path, text_columns=["id"]).frame["id"]
    assert ids.tolist() == ["7", "123456789012345"]


def test_a_second_table_is_typed_like_the_pool(saved, column):
    pool = read_table(saved("zip,Count,ok,day\n01234,5,true,2024-01-31\n")).frame
    frame = read_table(saved("ZIP,count,ok,day,new\n90210,007,0,,1\n"), like=pool).frame
    assert list(frame) == ["zip", "Count", "ok", "day", "new"]
    assert frame.drop(columns="day").iloc[0].tolist() == ["90210", 7, False, 1]
    assert frame.dtypes[list(pool)].tolist() == pool.dtypes.tolist()
    with pytest.raises(
        FileError, match="line 3: 'many' is not a number, but column 'x'"
    ):
        column("1", "many", like=pd.DataFrame({"x": [1.5]}))
    with pytest.raises(FileError, match="line 2: '45306' is not a date"):
        column("45306", like=pool.rename(columns={"day": "x"}))


@pytest.mark.parametrize(
    ("name", "first", "warns"),
    [
        ("open date", 45292, True),
        ("StartDate", 45292, True),
        ("created_at", 45292, True),
        ("income", 45292, False),
        ("updates", 45292, False),
        ("date", 20240101, False),
    ],
)
def test_serial_dates_stay_numbers_with_a_warning(saved, name, first, warns):
    path = saved(f"n,{name}\n1,{first}\n2,\n3,45300\n")
    table = read_table(path)
    assert table.frame[name][0] == first
    assert ["45292 would be 2024-01-01" in w for w in table.warnings] == [True] * warns
    assert not read_table(path, like=table.frame).warnings


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "cell",
    ["$67,349", "$ 67,349", "£67,349", "¥67,349", "€67,349", "67,349 USD", "($67,349)"],
)
def test_a_currency_shows_that_a_comma_groups_thousands(cell, separator, saved):
    table = read_table(saved(f'n{separator}x\n1{separator}"{cell}"\n'))
    assert abs(table.frame["x"][0]) == 67349
    assert table.conventions["columns"]["x"]["decimal_mark"] == "."


@pytest.mark.parametrize(
    "text", ['n,x\n1,"1,659 €"', 'n,x\n1,"R$ 5,799"', "n;x\n1;1,659 $"]
)
def test_a_price_that_may_have_three_decimals_needs_the_option(text, saved):
    with pytest.raises(FileError, match="--decimal"):
        read_table(saved(text))


def test_a_leading_sign_shows_that_among_semicolons_too(column):
    assert column("$67,349", "$950").tolist() == [67349, 950]

"""A file that cannot be read gets a message, never a crash or a wrong table."""

import contextlib
import csv
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter

from skactiverank._tables._files import _errors
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._read import open_cells, read_table
from skactiverank._tables._files._write import write_table

FEW, MANY = "a,b,c\n" + "1,2,x\n" * 3, "a,b,c\n" + "1,2,x\n" * 300
REFUSED = {
    "empty": ("", "is empty"),
    "blank": (" \n,,\n", "is empty"),
    "no rows": ("a,b\n", "no rows"),
    "long row": (FEW + "1,2,x,y\n", "line 5: The row has 4 fields"),
    "long row, late": (MANY + "1,2,x,y\n", "line 302: The row has 4 fields"),
    "many extra fields": (FEW + "1,2,a, b, c, d, e\n1,2,x\n", "line 5: The row has 7"),
    "many extra fields, last": (FEW + "1,2,a, b, c, d, e\n", "line 5: The row has 7"),
    "pushed blank": (FEW + "1,200,5,\n", "line 5: The row has 4 fields"),
    "cut short": (MANY + "1,2", "line 302: The row has 2 fields"),
    "open quote": (FEW + '1,2,"x\n1,2,x\n', "line 5: A quote opens"),
    "open quote, last": (MANY + '1,2,"x', "line 302: A quote opens"),
    "two stray quotes": (MANY + '1,2,"x\n1,2,"y\n', "line 302: A quote opens"),
    "two headers": ("a,b\nkg,cm\n1,2\n3,4\n", "--header 1 or --header 2"),
    "short header": ("x\n1,5\n2,5\n", "line 1: .*--header 1.*--separator"),
    "cut gzip": (gzip.compress(MANY.encode())[:-9], "gzip file is damaged"),
    "cut workbook": (b"PK\x03\x04" + bytes(50), "damaged"),
    "cut Parquet": (b"PAR1\x15" + bytes(50), "Parquet file is damaged"),
    "binary": (bytes(range(128)) * 20, "not a CSV file"),
    "campaign": (b"SQLite format 3\0", "database or a campaign"),
    "web page": ("<html><table>", "HTML"),
    "JSON": ('[{"a": 1, "b": 2}]', "JSON"),
    "wide": ("a," * 20_000 + "\n", "line 1: .*over the limit of 16,384"),
    "long field": (MANY + "1,2," + "x" * 1_000_001, "line 302: .*limit of 1,000,000"),
    "endless line": (gzip.compress(b"x" * 2**25, 1), "line 1: .*limit of 16 MiB"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_the_message_names_the_file_and_the_cause(case, saved):
    content, cause = REFUSED[case]
    path, limit = saved(content), csv.field_size_limit()
    with pytest.raises(FileError, match=cause) as error:
        read_table(path)
    assert str(error.value).startswith(str(path))
    assert csv.field_size_limit() == limit


def test_rows_that_leave_out_a_blank_last_field_are_read_with_a_warning(saved):
    table = read_table(saved(FEW + "1,2\n1,2\n"))
    assert table.frame["c"].isna().tolist() == [False] * 3 + [True] * 2
    assert "first on line 5" in table.warnings[0]


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileError, match=r"pool\.csv: There is no such file"):
        read_table(tmp_path / "pool.csv")
    with pytest.raises(FileError, match="holds no Parquet file"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"header": -1},
        {"header": 99},
        {"dates": "ymd"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option, saved):
    with pytest.raises(FileError, match=f"--{next(iter(option))}"):
        read_table(saved(FEW), ReadOptions(**option))


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits_on_size(limit, suffix, tmp_path, monkeypatch):
    path = tmp_path / f"pool{suffix}"
    write_table(pd.DataFrame({"x": range(101)}), path)
    monkeypatch.setattr(_errors, limit, 100)
    with pytest.raises(FileError, match="over the limit"):
        read_table(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell", ["A1048576", "Z1048576", "ET1048576", "XFD1048576", "XFD50"]
)
def test_a_far_stray_cell_is_refused_before_it_fills_memory(cell, tmp_path):
    path = tmp_path / "pool.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name in "Stray", "Formatted":
            book.add_worksheet(name).write_column(0, 0, ["x", *range(100)])
        stray, formatted = book.worksheets()
        stray.write(cell, "note")
        formatted.write_blank(cell, None, book.add_format({"bold": True}))
    with pytest.raises(FileError, match=r"'Stray' reaches cell .* stray cells"):
        read_table(path)
    assert read_table(path, ReadOptions(sheet="Formatted")).frame.shape == (100, 1)


def test_nested_parquet_columns_are_named(tmp_path):
    pd.DataFrame({"tags": [["a"], ["b", "c"]]}).to_parquet(tmp_path / "pool.parquet")
    with pytest.raises(FileError, match="Column 'tags' holds list"):
        read_table(tmp_path / "pool.parquet")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx", ".parquet"])
def test_damage_never_raises_anything_else(suffix, tmp_path, saved):
    path = tmp_path / f"sound{suffix}"
    days = pd.date_range("2024-01-01", periods=3)
    write_table(pd.DataFrame({"a": [1.5, 2, 3], "b": list("xyé"), "c": days}), path)
    rng = np.random.default_rng(0)
    for _ in range(60):
        data = np.frombuffer(path.read_bytes(), np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        with contextlib.suppress(FileError):
            read_table(saved(data.tobytes(), suffix))


@pytest.mark.parametrize("line", [2, 7, 200, 5000])
@pytest.mark.parametrize("extra", [",", ",z"])
def test_one_very_long_row_does_not_widen_the_others(line, extra, saved):
    rows = ["a,b,c", *["1,2,x"] * 10_000]
    rows[line - 1] += extra * 16_000 + "z"
    path = saved(gzip.compress("\n".join(rows).encode()))
    before = pa.total_allocated_bytes()
    with pytest.raises(FileError, match=f"line {line}: The row has 16,003") as error:
        read_table(path)
    # The traceback keeps every cell alive.
    assert pa.total_allocated_bytes() - before < 10 * 2**20, error


def test_a_very_wide_title_or_header_is_harmless(saved):
    for top in "Loans" + "," * 16_000 + "\na,b,c", "a,b,c" + "," * 16_000:
        frame = read_table(saved(top + "\n1,2,x" * 10_000)).frame
        assert (list(frame), len(frame)) == (["a", "b", "c"], 10_000)


def test_many_blank_or_short_lines_under_a_wide_table(saved):
    table = ",".join(f"c{j}" for j in range(100)) + ("\n1" + ",1" * 99) * 300
    path = saved(table + "\n" * 50_001 + "1," * 99 + "1")
    assert len(open_cells(path, ReadOptions()).lines) < 400
    read = read_table(path)
    assert (read.lines[-1], read.notes) == (50_302, ("Skipped 50,000 blank rows.",))
    with pytest.raises(FileError, match="1 field, like many others"):
        read_table(saved(table + "\n1" * 50_000))

"""Written files are whole, safe to open, and read back as they were."""

import csv
import errno
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._read import read_table
from skactiverank._tables._files._write import check_writable, write_table

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".parquet", ".XLSX"]
RISKY = [
    "=1+1",
    "+A1",
    "-A1",
    "@SUM(A1)",
    "{=1+1}",
    "<script>",
    "<r>&</r>",
    "http://a.b",
]
SMALL = pd.DataFrame({"x": [1]})


def cells(path):
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_comes_back_as_it_was(suffix, tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["007", "12", "1234567890123456789"],
            "=text": ["=1+1", 'Zoë, "Z"\t;\nZ', np.nan],
            "number": [-0.125, np.nan, 1e-9],
            "count": [-1, 0, 10**14],
            "flag": [True, np.nan, False],
            "day": np.array(["2024-02-01", "NaT", "1899-01-01"], "M8[us]"),
            "time": np.array(["2024-02-01T09:30:15", "NaT", "2024-02-02"], "M8[us]"),
            "label": np.nan,
        }
    )
    path = tmp_path / f"rows{suffix}"
    write_table(frame.set_axis([7, 7, 1]), path, text_columns=["id"])
    assert_frame_equal(read_table(path).frame, frame)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_column_of_a_frame_can_be_written(suffix, tmp_path):
    frame = pd.DataFrame(
        {
            0: pd.Categorical(["=a", "b"]),
            "mixed": ["a", 1],
            "nullable": pd.array([None, 2], "Int64"),
            "zone": pd.to_datetime(["2024-01-01T01:30+01:00"] * 2),
            "band": pd.cut([1, 5], [0, 2, 9]),
            "none": None,
        }
    )
    write_table(frame, tmp_path / f"rows{suffix}")
    back = read_table(tmp_path / f"rows{suffix}").frame
    assert back["0"].tolist() == ["=a", "b"]
    assert back.iloc[1, 1:5].tolist() == [
        "1",
        2,
        pd.Timestamp("2024-01-01 00:30"),
        "(2, 9]",
    ]
    write_table(frame[:0], tmp_path / f"empty{suffix}")


def test_csv_is_marked_as_utf8_and_holds_no_formula(tmp_path):
    path = tmp_path / "rows.csv"
    write_table(pd.DataFrame({"=name": [*RISKY, "-5", "\t=1"], "n": -2.5}), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert first == ("'=name", *(f"'{t}" for t in RISKY[:4]), *RISKY[4:], "-5", "'\t=1")
    assert set(second[1:]) == {"-2.5"}


def test_a_workbook_stores_ids_and_formulas_as_text(tmp_path):
    path = tmp_path / "rows.xlsx"
    frame = pd.DataFrame({"id": 7, "=name": RISKY, "n": -2.5, "long": 2**62})
    write_table(frame, path, text_columns=["id"])
    assert cells(path) == [list(frame), *(["7", t, -2.5, str(2**62)] for t in RISKY)]
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert not any(tag in sheet for tag in (b"<f>", b"<f ", b"<hyperlink", b"<script"))


def test_what_a_workbook_would_cut_short_is_refused(tmp_path):
    path = tmp_path / "rows.xlsx"
    with pytest.raises(FileError, match=r"at most 1,048,575 rows.*\.csv"):
        write_table(pd.DataFrame({"x": np.zeros(2**20)}), path)
    with pytest.raises(FileError, match="Column 'x' has text over the 32,767"):
        write_table(pd.DataFrame({"x": ["a" * 40_000]}), path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("act", [check_writable, lambda path: write_table(SMALL, path)])
def test_bad_destinations(act, tmp_path):
    (tmp_path / "kept.csv").write_text("half filled")
    for name, cause in {
        "kept.csv": "already exists",
        "rows.xls": "must end in",
        "absent/rows.csv": "no folder",
        ".": "is a folder",
    }.items():
        with pytest.raises(FileError, match=cause):
            act(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["half filled"]


def test_overwriting_keeps_the_permissions(saved):
    path = saved("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    write_table(SMALL, path, overwrite=True)
    assert_frame_equal(read_table(path).frame, SMALL)
    assert path.stat().st_mode == mode


def test_a_full_disk_leaves_the_old_file(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = saved("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match="No space left"):
        write_table(SMALL, path, overwrite=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_file_that_appears_during_writing_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "rows.csv"
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("theirs"))
    with pytest.raises(FileError, match="already exists"):
        write_table(SMALL, path)
    assert path.read_text() == "theirs"


def test_a_cells_limit_counts_an_emoji_twice(tmp_path):
    path, fits = tmp_path / "rows.xlsx", "😀" * 16_383 + "é"
    for frame in pd.DataFrame({"x": [fits + "a"]}), pd.DataFrame({fits + "a": [1]}):
        with pytest.raises(FileError, match="over the 32,767"):
            write_table(frame, path)
    write_table(pd.DataFrame({"x": [fits]}), path)
    assert cells(path) == [["x"], [fits]]

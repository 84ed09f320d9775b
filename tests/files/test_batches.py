"""A batch may be replaced only if nothing but its answers would be lost."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from skactiverank._tables._files._batch import holds_only
from skactiverank._tables._files._write import write_table

QUESTIONS = pd.DataFrame(
    {
        "id": ["007", "=b", "c"],
        "amount": [1 / 3, np.nan, 1250.0],
        "text": [" Zoë ", "NA", "=1+1"],
        "flag": [True, False, True],
        "time": np.array(["2024-02-13T09:30:15.123456", "NaT", "2024-03-01"], "M8[us]"),
        "label": None,
    }
)
FILLED = QUESTIONS.assign(label=["bad", "good", "skip"])
EDITS = {
    "column": lambda rows: rows.assign(why="late"),
    "row": lambda rows: pd.concat([rows, rows[:1].assign(id="d")]),
    "number": lambda rows: rows.assign(amount=[1 / 3, np.nan, 1251]),
    "gap": lambda rows: rows.assign(amount=[1 / 3, "unknown", 1250]),
    "text": lambda rows: rows.assign(text=["Zoë, called", "NA", "=1+1"]),
    "name": lambda rows: rows.rename(columns={"amount": "amount (check)"}),
    "swapped ids": lambda rows: rows.assign(id=["c", "=b", "007"]),
}
SMALL = pd.DataFrame({"id": ["a", "b"], "x": [1.5, 2.0], "label": None})
ADDITIONS = {
    "nothing": lambda book, sheet: None,
    "note": lambda book, sheet: sheet.write_comment("C2", "Called twice"),
    "sheet": lambda book, sheet: book.add_worksheet().write("A1", "To do"),
    "hidden sheet": lambda book, sheet: book.add_worksheet().hide(),
    "text box": lambda book, sheet: sheet.insert_textbox("E1", "Ask Ann"),
    "formula": lambda book, sheet: sheet.write_formula("C2", "=B2>1", None, 1),
    "shading": lambda book, sheet: sheet.set_row(
        1, None, book.add_format({"bg_color": "yellow"})
    ),
    "cell beside": lambda book, sheet: sheet.write("F2", "unsure"),
    "cell below": lambda book, sheet: sheet.write("A6", "Checked by Ann"),
}


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"])
def test_answers_and_sorting_lose_nothing_but_any_edit_does(suffix, tmp_path):
    def check(rows):
        write_table(rows, tmp_path / f"batch{suffix}", overwrite=True)
        return holds_only(tmp_path / f"batch{suffix}", QUESTIONS)

    assert check(FILLED)
    assert check(FILLED[:0:-1])
    assert [name for name, edit in EDITS.items() if check(edit(FILLED))] == []


@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_a_workbook_holds_besides_its_table(addition, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "batch.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([list(SMALL), ["a", 1.5, 1], ["b", 2, 0]]):
            sheet.write_row(i, 0, row)
        ADDITIONS[addition](book, sheet)
    assert holds_only(tmp_path / "batch.xlsx", SMALL) == (addition == "nothing")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;x;label\r\nb;2,00;0\r\n;;\r\na;1,5;1\r\n", True),
        ("Checked by Ann\nid,x,label\na,1.5,1\n", False),
        ("id,x,label\na,1.5,1\nb,2,0\n# b is unsure\n", False),
        ("id,x,label\na,1.5,1,unsure\nb,2,0\n", False),
        ("\n\n", False),
        ("", False),
    ],
)
def test_text_saved_again_by_a_spreadsheet(text, expected, saved):
    assert holds_only(saved(text), SMALL) == expected

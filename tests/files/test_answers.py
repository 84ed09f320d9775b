"""Answers survive a spreadsheet, and nothing uncertain is accepted."""

import pandas as pd
import pytest

from skactiverank._tables._files._answers import parse_answer, read_answers
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._write import write_table

LONG = ["123456789012345678", "123456789012345679", "987654321098765432"]


def read(path, ids, event=1, other=0):
    return read_answers(path, id_column="id", ids=ids, event=event, other=other)


@pytest.mark.parametrize(
    ("event", "other", "events", "others", "refused"),
    [
        (1, 0, "1 1.0 1,00 Yes y TRUE wahr", "0 0.0 NO false", "2 0.7 1,000 maybe"),
        (True, False, "true 1 yes", "FALSE 0 n", "-1"),
        ("yes", "no", "YES y 1 true", "No 0", "ye"),
        (1, -1, "1 +1 yes", "-1 -1.0 −1 no", "0"),
        (0, 1, "0 0.0", "1", "yes no TRUE false"),
        ("no", "yes", "No", "YES", "1 0 true"),
        ("bad", "good", "BAD", "Good", "yes no 1 0 b"),
        (2, 1, "2.0", "1", "0 yes true"),
        ("A", "a", "A", "a", "b"),
        ("+", "-", "+ '+", "-", "1"),
    ],
)
def test_spellings_of_a_label(event, other, events, others, refused):
    for words, label in (events, event), (others, other), ("skip SKIP", None):
        for word in words.split():
            assert parse_answer(f" {word} ", event, other) is label
    for word in [*refused.split(), ""]:
        with pytest.raises(FileError, match=r"Write .* or 'skip'"):
            parse_answer(word, event, other)


def test_a_partly_filled_and_resorted_file(saved):
    text = "Batch 3\nnote;ID ;Label\nx;3;YES\ny;1\n\nz;4;skip\n;2;0,0\n;3;1\n;5;NA\n"
    answers = read(saved(text.encode("utf-16")), [1, 2, 3, 4, 5])
    assert answers.labels == {3: 1, 4: None, 2: 0}
    assert answers.lines == {3: 3, 4: 6, 2: 7}
    assert answers.n_blank == 2


def test_rows_that_all_leave_out_the_blank_label(saved):
    answers = read(saved("id;label\na\nb\nc\n"), list("abc"))
    assert (answers.labels, answers.n_blank) == ({}, 3)


def test_a_first_answer_in_words_is_not_taken_for_units(saved):
    text = "note,id,label\n,a,skip\nx,b,1\ny,c,0\nz,d,1\n"
    assert read(saved(text), list("abcd")).labels == {"a": None, "b": 1, "c": 0, "d": 1}


def test_a_label_that_looks_missing_is_still_a_label(saved):
    assert read(saved("id,label\n1,NA\n"), [1], "EU", "NA").labels == {1: "NA"}


@pytest.mark.parametrize(
    ("cell", "ids", "meant"),
    [
        ("7", ["007", "070"], "007"),
        ("007", ["007", "7"], "007"),
        ("7.0", [7, 70], 7),
        ("'007", ["007"], "007"),
        ("1,234", [1234, 1], 1234),
        ("ab-1", ["AB-1", 5], "AB-1"),
        ("ab", ["AB", "ab"], "ab"),
        ("Zoe\u0308", ["Zoë"], "Zoë"),
        ("'=1+1", ["=1+1", "2"], "=1+1"),
        ("=1+1", ["=1+1", "2"], "=1+1"),
        ("1.20E+04", ["12E3", "A"], "12E3"),
        ("12E3", ["12E3", "12000"], "12E3"),
        (LONG[1], LONG, LONG[1]),
        ("9,87654E+17", LONG, LONG[2]),
        ("987654321098765000", LONG, LONG[2]),
        (str(10**30 + 1), [10**30, 10**30 + 1], 10**30 + 1),
    ],
)
def test_ids_that_are_certain(cell, ids, meant, saved):
    assert read(saved(f"id;label\n{cell};1\n"), ids).labels == {meant: 1}


@pytest.mark.parametrize(
    ("cell", "ids", "cause"),
    [
        ("7", ["007", "07"], "could be any of"),
        ("7", ["007", "7"], "could be any of"),
        ("1.1", ["1.1", "1.10"], "could be any of"),
        ("Ab", ["AB", "ab"], "could be any of"),
        ("1.23457E+17", LONG, "could be any of"),
        ("123456789012345000", [*LONG, "123456789012345000"], "could be any of"),
        ("987654321098765433", LONG, "is not in the pool"),
        ("7.4", [7], "is not in the pool"),
        ("02-Jan", ["1-2"], "is not in the pool"),
    ],
)
def test_ids_that_are_not(cell, ids, cause, saved):
    with pytest.raises(FileError, match=f"line 2: The id .* {cause}"):
        read(saved(f"id;label\n{cell};1\n"), ids)


def test_twins_are_told_apart_where_the_file_shows_that_zeros_were_kept(
    saved, workbook
):
    ids = ["7", "007"]
    assert read(saved("id,label\n7,1\n007,\n"), ids).labels == {"7": 1}
    assert read(workbook(S=[["id", "label"], ["7", True]]), ids).labels == {"7": 1}
    with pytest.raises(FileError, match="could be any of '7', '007'"):
        read(workbook(S=[["id", "label"], [7, True]]), ids)


def test_long_ids_stored_as_numbers(workbook):
    assert read(workbook(S=[["id", "label"], [float(LONG[2]), 1]]), LONG).labels == {
        LONG[2]: 1
    }
    with pytest.raises(FileError, match="could be any of"):
        read(workbook(S=[["id", "label"], [float(LONG[0]), 1]]), LONG)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\n1,1\n9,0\n", "line 3: The id '9' is not in the pool"),
        ("id,label\n1,1\n2,perhaps\n", "line 3: 'perhaps' is not an answer"),
        ("id,label\n1,1\n2,0\n1,skip\n", "line 4: .*another answer on line 2"),
        ("id,label\n1,1\n,0\n", "line 3: The answer '0' has no id"),
        ("id,x,label\n1,a,1\n2,a,b,0\n", "line 3: The row has 4 fields"),
        ("id,lable\n1,1\n", "no column 'label'. Did you mean 'lable'"),
        ("id,label,label\n1,,1\n", "Two columns are called 'label'"),
    ],
)
def test_one_bad_row_rejects_the_file(text, cause, saved):
    with pytest.raises(FileError, match=cause):
        read(saved(text), [1, 2])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "ids",
    [
        [
            "=1+1",
            "'=1+1",
            "<script>",
            "-5",
            "@a",
            "007",
            "7",
            "NA",
            "a,b",
            'a"b',
            *LONG,
        ],
        [0, -5, 123456789012345, *map(int, LONG)],
    ],
    ids=["text", "integers"],
)
def test_written_ids_match_when_the_file_comes_back(ids, suffix, tmp_path):
    labels = [("-bad", "good")[i % 2] for i in range(len(ids))]
    path = tmp_path / f"rows{suffix}"
    write_table(pd.DataFrame({"id": ids, "label": labels}), path, text_columns=["id"])
    assert read(path, ids, "-bad", "good").labels == dict(zip(ids, labels, strict=True))

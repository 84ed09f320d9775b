"""Unicode reads exactly, and a guessed code page shows its work."""

import pandas as pd
import pytest

from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._read import read_table
from skactiverank._tables._files._write import write_table

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", [None, *MARKED])
@pytest.mark.parametrize("word", ["é", "ł", "€", "😀", "中", "Ж" * 50, "Ã©", "a+AGE-b"])
def test_short_unicode_files_read_exactly(word, encoding, saved):
    text = f"x\n{word}"
    table = read_table(saved(f"\ufeff{text}".encode(encoding) if encoding else text))
    assert (table.frame.to_dict("list"), table.warnings) == ({"x": [word]}, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "n_warnings"), [("utf-8", 0), ("utf-16", 0), ("cp1252", 1)]
)
def test_one_accent_late_in_a_large_file(encoding, n_warnings, saved):
    text = "n,x\n" + "1,plain\n" * 200_000 + "2,José\n"
    table = read_table(saved(text.encode(encoding)))
    assert table.frame["x"].iloc[-1] == "José"
    assert ["'José'" in warning for warning in table.warnings] == [True] * n_warnings


@pytest.mark.parametrize("word", ["Zoë", "Zoe"])
@pytest.mark.parametrize("name", ["BMI", "ID3", "MZ", "<meta charset=cp1251>"])
def test_utf8_that_starts_like_another_format(name, word, saved):
    table = read_table(saved(f"{name},x\n1,{word}\n"))
    assert table.frame.to_dict("list") == {name: [1], "x": [word]}
    assert table.warnings == ()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Straße in Köln"),
        ("cp1252", "£5 – “net”"),
        ("cp1252", "Muñoz Peña García"),
        ("cp1251", "Иван Петров Казань"),
        ("gbk", "北京市 上海"),
        ("cp932", "東京 さくら カタカナ"),
    ],
)
def test_a_guessed_code_page_is_announced_with_words(encoding, text, saved):
    path = saved(("n,text\n" + f"1,{text}\n" * 5).encode(encoding))
    table = read_table(path)
    assert set(table.frame["text"]) == {text}
    (warning,) = table.warnings
    assert repr(text.split()[0]) in warning
    assert "--encoding" in warning
    assert read_table(path, ReadOptions(encoding=encoding)).warnings == ()


def test_a_file_in_two_encodings_is_never_read_in_silence(saved):
    path = saved("a\né\nü\nö\n".encode("utf-8-sig") + b"\xe9\n")
    with pytest.raises(FileError, match=r"line 5: .*--encoding"):
        read_table(path, ReadOptions(encoding="utf-8"))
    try:
        (message,) = read_table(path).warnings
    except FileError as error:  # which of the two depends on chardet's version
        message = str(error)
    assert "--encoding" in message


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize("code", [*range(9), 0x0E, 0x1A, 0x1B, 0x7F])
def test_control_characters_in_cells_are_text(code, encoding, saved, tmp_path):
    notes = [f"café {i}{chr(code)}" for i in range(20)]
    # These two pad fields and end files.
    expected = [note.rstrip("\0\x1a") for note in notes]
    typed = saved("n,note\n" + "".join(f"1,{note}\n" for note in notes))
    write_table(pd.DataFrame({"n": 1, "note": notes}), ours := tmp_path / "ours.csv")
    for path in (typed, ours):
        table = read_table(path, ReadOptions(encoding=encoding))
        assert table.frame["note"].tolist() == expected

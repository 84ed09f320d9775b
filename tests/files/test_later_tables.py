"""What the pool's file settled also holds for a later one."""

import json

import pandas as pd
import pytest

from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._files._read import read_table


@pytest.fixture
def later(saved):
    """Read a pool and then a later table, with rows split at spaces."""

    def read(pool, new, options=None, **pool_options):
        first, second = (saved(text.replace(" ", "\n")) for text in (pool, new))
        loaded = read_table(first, ReadOptions(**pool_options))
        stored = json.loads(json.dumps(loaded.conventions))
        return read_table(
            second, ReadOptions(**options or {}), like=loaded.frame, conventions=stored
        )

    return read


def test_the_stored_names(saved):
    text = "a;b;c;d;e;f;g\n1,5%;2 €;7;13/01/2024;01.02.2024;x;true\n"
    assert read_table(saved(text)).conventions == {
        "columns": {
            "a": {"decimal_mark": ",", "unit": "%"},
            "b": {"decimal_mark": ",", "unit": "€"},
            "c": {"decimal_mark": ","},
            "d": {"date_order": "dmy"},
            "e": {"date_order": "dmy", "dotted_dates": True},
        }
    }


OCTOBER_3 = pd.Timestamp("2024-10-03")
SETTLED = {
    "by its column": ("n,x 1,86.034 2,1.086.034", "n,X 1,86.034", {}, 86034),
    "by an option": ("n,x 1,86.034 2,1.200", "n,x 1,86.034", {"decimal": ","}, 86034),
    "by another column": ("n;x 0,5;950 1;20", "n;x 1;1.200", {}, 1200),
    "by an unused option": ("n;x 1;950", "n;x 1;1.200", {"decimal": ","}, 1200),
    "by the separator": ("n,x 1,1.234 2,5.678", "n;x 1;1.234", {}, 1.234),
    "mixed marks": ("n,x 0.5,1.086.034 1,86.034", "n,x 0.5,86.034", {}, 86034),
    "day first": ("n,x 1,16/10/2024", "n,x 1,03/10/2024", {}, OCTOBER_3),
    "month first": ("n,x 1,10/16/2024", "n,x 1,10/03/2024", {}, OCTOBER_3),
    "dots": ("n,x 1,10.16.2024", "n,x 1,10.03.2024", {"dates": "mdy"}, OCTOBER_3),
}


@pytest.mark.parametrize("case", SETTLED)
def test_the_pool_settles_what_a_later_file_cannot(case, later):
    pool, new, options, value = SETTLED[case]
    table = later(pool, new, **options)
    assert (table.frame["x"][0], table.warnings) == (value, ())
    assert "as in the pool" in table.notes[0]


@pytest.mark.parametrize(
    ("pool", "new", "options", "value"),
    [
        ("n;x 1;1,5", "n;x 1;1.234 2;0.5", {}, 1.234),
        ("n;x 0,5;1,5", "n;x 0.5;1.234", {}, 1.234),
        ("n;x 1;1,5", "n;x 1;1.234", {"decimal": "."}, 1.234),
        ("n,x 1,16/10/2024", "n,x 1,10/03/2024 2,10/16/2024", {}, OCTOBER_3),
        ("n,x 1,16/10/2024", "n,x 1,10/03/2024", {"dates": "mdy"}, OCTOBER_3),
    ],
)
def test_a_later_files_own_evidence_or_an_option_wins(pool, new, options, value, later):
    table = later(pool, new, options)
    assert table.frame["x"][0] == value
    assert "'x' is read with" in table.notes[-1]
    assert "though the pool has" in table.notes[-1]


def test_dots_put_the_day_first_though_the_pools_slashes_did_not(later):
    assert later("n,x 1,10/16/2024", "n,x 1,03.10.2024").frame["x"][0] == OCTOBER_3


def test_the_pools_mark_is_not_forced_on_a_file_saved_in_another_country(later):
    with pytest.raises(FileError, match=r"'1,234' in column 'x'.*--decimal"):
        later("n,x 1,1.234 2,5.678", "n;x 1;1,234 2;5,678")


@pytest.mark.parametrize(
    ("pool", "new", "scale"),
    [("45% 10% 84%", "45 10", "large"), ("45 0.1 84", "45% 10%", "small")],
)
def test_a_percent_sign_that_changes_the_scale_is_refused(pool, new, scale, later):
    with pytest.raises(FileError, match=f"line 2: Column 'x' .*100 times too {scale}"):
        later(f"x {pool}", f"x {new}")


@pytest.mark.parametrize(
    ("pool", "new"),
    [("45% 10%", "0.45 0.1"), ("0.45 0.1", "45% 10%"), ("45% 10%", "45% 0")],
)
def test_percentages_and_fractions_agree(pool, new, later):
    table = later(f"x {pool}", f"x {new}")
    assert (table.frame["x"][0], table.warnings) == (0.45, ())


@pytest.mark.parametrize(
    ("pool", "new"), [("0.1% 50% 90%", "0.7"), ("$5 $7", "€5")], ids=["scale", "money"]
)
def test_a_doubtful_unit_gets_a_warning(pool, new, later):
    (warning,) = later(f"x {pool}", f"x {new}").warnings
    assert "Column 'x'" in warning


@pytest.mark.parametrize("cell", ["RENT", "2139", "3.0", "TRUE", "1,50", "1/2/2024"])
def test_a_column_of_text_stays_as_written(cell, later):
    assert later("n;x 1;rent 2;02139", f"n;x 1;{cell}").frame["x"].tolist() == [cell]


def test_words_among_numbers_stay_apart(saved):
    values = [*range(2000), "stolen", "new"]
    path = saved("x\n" + "\n".join(map(str, values)))
    for like in None, read_table(path).frame, pd.DataFrame({"x": values}):
        assert read_table(path, like=like).frame["x"].tolist() == list(map(str, values))

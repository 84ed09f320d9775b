"""A row as a labeller reads it, with the place of each value in the pool."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from skactiverank._campaign import CampaignView

# Places are taken from this many rows, which puts them within about a point.
_SAMPLE_ROWS = 20_000
_MOST_COLUMNS, _MOST_CHARACTERS, _MOST_CATEGORIES = 1_000, 50_000, 50
_LONG_TEXT = 80


@dataclass(frozen=True)
class Cell:
    """One value of a row."""

    name: str
    text: str
    """Empty if the value is missing."""
    place: float | None = None
    """For a number or a date, from 0 for the pool's least to 1 for its greatest."""
    remark: str = ""

    @property
    def is_long(self) -> bool:
        """Whether it needs the page's whole width."""
        return len(self.text) > _LONG_TEXT or "\n" in self.text


@dataclass(frozen=True)
class ShownRow:
    """A row, ready to show."""

    row: int
    id: str
    cells: list[Cell]
    remark: str = ""


class _Column:
    """One column's values, and their spread."""

    def __init__(self, name: str, values: pd.Series, sample: np.ndarray) -> None:
        self.name, self._values = name, values.array
        self._sorted: np.ndarray | None = None
        self._shares: dict[Any, float] = {}
        some = values.iloc[sample].dropna()
        self._is_date = types.is_datetime64_any_dtype(some)
        if self._is_date and len(some):
            self._sorted = np.sort(some.dt.as_unit("s").astype("int64").to_numpy(float))
        elif types.is_any_real_numeric_dtype(some) and some.nunique() > 2:
            self._sorted = np.sort(some.to_numpy(float))
        elif len(some) and types.is_scalar(some.iloc[0]):
            counts = some.value_counts()
            if len(counts) <= min(_MOST_CATEGORIES, len(some) / 2):
                self._shares = (counts / sample.size).to_dict()

    def cell(self, row: int, written: str | None) -> Cell:
        value = self._values[row]
        if not (text := as_text(value)):
            return Cell(self.name, written or "")
        text = written or text
        if self._sorted is not None:
            number = np.floor(value.timestamp()) if self._is_date else float(value)
            return Cell(self.name, text, *self._place(self._sorted, number))
        if self._shares and len(text) <= _LONG_TEXT:
            share = _percent(self._shares.get(value, 0.0))
            return Cell(self.name, text, None, f"{share} of rows")
        return Cell(self.name, text)

    def _place(self, ordered: np.ndarray, number: float) -> tuple[float, str]:
        below = ordered.searchsorted(number, "left") / ordered.size
        above = 1 - ordered.searchsorted(number, "right") / ordered.size
        more, less = ("later", "earlier") if self._is_date else ("higher", "lower")
        word, share = (more, below) if below >= above else (less, above)
        remark = f"{word} than {_percent(share)}"
        if 1 - below - above > share:
            remark = f"same as {_percent(1 - below - above)}"
        return float(below + 1 - above) / 2, remark


class RowCards:
    """The pool's columns without the scores, which would sway an answer."""

    def __init__(self, view: CampaignView) -> None:
        self._view, self._hidden = view, view.hidden_columns()
        self.judges_scores = view.settings().goal == "evaluate"
        self._read()

    def card(self, number: int) -> ShownRow:
        """Return the row with this number."""
        if self._view.stored.parts != self._stored.parts:
            self._read()
        if self._stored.id_of(number) is None:
            return ShownRow(number, self.id_of(number), [], "Its values are gone.")
        (row,) = self._stored.positions([number]).tolist()
        table, remark = self._stored.pool.table, ""
        if sparse.issparse(table.data):
            values = table.data[[row]].tocoo()
            cells = [
                Cell(table.name(j), as_text(value))
                for j, value in sorted(
                    zip(values.col.tolist(), values.data, strict=True)
                )
                if value and j not in self._hidden
            ]
            remark, n_columns = "Columns that hold 0 are left out. ", len(cells)
        else:
            written, n_columns = self.written(number), self._n_columns
            cells = [c.cell(row, written.get(c.name)) for c in self._columns]
        if n_columns > _MOST_COLUMNS:
            remark += f"These are the first {_MOST_COLUMNS:,} of {n_columns:,} columns."
        return ShownRow(number, self.id_of(number), cells[:_MOST_COLUMNS], remark)

    def written(self, number: int) -> dict[str, str]:
        """Return the cells of a row that its file spelled otherwise than their values."""
        stored = self._view.stored
        cells = stored.whole.written_in(stored.positions([number])[0])
        return {name: as_text(value) for name, value in cells.items()}

    def id_of(self, number: int) -> str:
        """Return the id of the row with this number."""
        key = self._view.stored.id_of(number)
        return "(removed)" if key is None else str(key)

    def row_of(self, text: str) -> int | None:
        """Return the number of the row with this id, as someone would type it."""
        ids, numbers = (stored := self._view.stored).ids, stored.whole.numbers
        keys = [text, *pd.to_numeric(pd.Series([text]), errors="coerce").dropna()]
        return next(
            (int(numbers[ids.get_loc(key)]) for key in keys if key in ids), None
        )

    def _read(self) -> None:
        stored = self._view.stored
        pool, sheet, table = stored.pool, stored.sheet, stored.pool.table
        is_listed = not sparse.issparse(table.data)
        shown = [j for j in range(table.n_columns * is_listed) if j not in self._hidden]
        named = [(table.name(j), table.column(j)) for j in shown[:_MOST_COLUMNS]]
        n_columns = len(shown)
        if sheet is not None:
            order = {name: number for number, name in enumerate(sheet.columns)}
            named += [(name, sheet.extra[name]) for name in sheet.extra]
            named.sort(key=lambda pair: order.get(pair[0], len(order)))
            n_columns += sheet.extra.shape[1]
        rng, n = np.random.default_rng(0), pool.n_rows
        sample = np.sort(rng.choice(n, min(n, _SAMPLE_ROWS), replace=False))
        columns = [_Column(name, values, sample) for name, values in named]
        self._columns, self._n_columns, self._stored = columns, n_columns, stored


def as_text(value: Any) -> str:
    """Write a value for a person, or nothing if it is missing."""
    if isinstance(value, np.ndarray | list | tuple):
        return f"a vector of {len(value):,} numbers"
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        # Whole numbers may be years or codes, so they get no separators.
        is_plain = 1e-4 <= abs(float(value)) < 1e16 or value == 0
        digits = max(8, len(f"{abs(value):.0f}") + 2)
        if is_plain:
            return np.format_float_positional(value, digits, fractional=False, trim="-")
        return f"{value:.6g}"
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return value.date().isoformat()
    text = str(value).encode(errors="replace").decode()
    if (n_more := len(text) - _MOST_CHARACTERS) > 0:
        return f"{text[:_MOST_CHARACTERS]}… ({n_more:,} more characters)"
    return text


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "99%+" if share > 0.99 else f"{share:.0%}"

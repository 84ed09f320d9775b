"""What the pool's columns usually hold, and which columns of a later table do not fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from skactiverank._base._arrays import Bools
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import Column, category_name
from skactiverank._tables._rounding import between
from skactiverank._tables._source import Table, sample_rows

_POOL_ROWS, _LATER_ROWS = 50_000, 5_000
# A share is reported if it is this far above the pool's, and more than bad luck.
# Where a gap is a sign of risk, the top of a ranking holds several times as many.
_EXCESS, _ODDS, _LUCK = 0.1, 6, 1e-6
# Even a clean pool has the odd stray row, so that it takes three to be reported.
_STRAY_SHARE = 0.002
# Another unit, such as thousands or percent, shrinks numbers by more than this.
_SHRUNK = 20
_NEARLY_ALL = 0.8
_BULK = (0.005, 0.995)
# Later tables have later dates. Only a misread one is a decade away.
_DECADE_DAYS = 3653


@pickled_as("Usual")
@dataclass(frozen=True)
class Usual:
    """One column of the pool."""

    column: Column
    missing: float
    strange: float
    """The share of values that fresh rows from the same source would find unseen."""
    low: float
    high: float
    """Numbers beyond these are far outside the pool's range."""
    tiny: float = 0.0
    tiny_share: float = 0.0
    """Numbers of less than this size are near zero, and so many of the pool's were."""

    @classmethod
    def learn(cls, column: Column, values: pd.Series, respelled: bool) -> Self:
        column = column.commonest(values)
        codes = column.encode(values)
        if column.kind in ("category", "ordered"):
            present = codes[~np.isnan(codes) & (respelled or column.spells(values))]
            seen_once = np.sum(np.bincount(present.astype(np.int64)) == 1)
            strange = float((seen_once + values.count() - present.size) / codes.size)
            return cls(column, float(values.isna().mean()), strange, -np.inf, np.inf)
        present = codes[~np.isnan(codes)]
        missing = 1 - present.size / codes.size
        if not present.size or column.kind in ("text", "vector"):
            return cls(column, missing, 0.0, -np.inf, np.inf)
        # As Python floats, which overflow to infinity without a warning.
        low, start, end, high = np.quantile(
            present, [0, *_BULK, 1], method="nearest"
        ).tolist()
        reach = (end - start) or (high - low) or np.inf
        if column.kind == "date":
            reach = max(reach, _DECADE_DAYS)
        tiny = float(np.quantile(np.abs(present), 0.5, method="lower")) / _SHRUNK
        # Rounded, or the pool's median and extremes could be worked out from them.
        tiny, ends = float(f"{tiny:.2g}"), np.array([low - reach, high + reach])
        if np.isfinite(ends).all():
            with np.errstate(over="ignore", invalid="ignore"):
                ends = between(ends - reach / 10, ends + reach / 10)
        tiny_share = float(np.mean(np.abs(codes) < tiny))
        return cls(
            column, missing, 0.0, float(ends[0]), float(ends[1]), tiny, tiny_share
        )

    def misfits(self, values: pd.Series, respelled: bool) -> Iterator[str]:
        column = self.column
        try:
            codes = column.encode(values)
        except ValueError:  # whatever needs these values raises it with its own advice
            return
        if column.kind in ("category", "ordered"):
            missing = values.isna().to_numpy()
            unseen = np.isnan(codes) if respelled else ~column.spells(values)
            strange, what = unseen & ~missing, "is not a value of the pool"
        else:
            missing, strange = np.isnan(codes), (codes < self.low) | (codes > self.high)
            what = "is far outside the pool's range"
            if not _too_many(strange, self.strange):
                yield from self._collapse(np.abs(codes) < self.tiny, missing)
        if _too_many(missing, self.missing):
            yield (
                f"{column.name!r} is missing in {missing.mean():.0%} of the rows, against "
                f"{self.missing:.0%} in the pool"
            )
        if _too_many(strange, self.strange):
            example = category_name(values.iloc[int(strange.argmax())])[:40]
            share = f"{strange.mean():.0%} of the rows"
            yield f"{column.name!r} {what} in {share}, as in {example!r}"

    def _collapse(self, tiny: Bools, missing: Bools) -> Iterator[str]:
        """Find numbers in a larger unit, or zeros where the pool had values or gaps."""
        shrunk = tiny.sum() >= _NEARLY_ALL * np.sum(~missing)
        filled = not missing.any() and self.missing > _EXCESS
        if (shrunk or filled) and _too_many(tiny, self.tiny_share):
            yield (
                f"{self.column.name!r} is zero or nearly so in {tiny.mean():.0%} of the "
                f"rows, against {self.tiny_share:.0%} in the pool"
            )


@pickled_as("Profile")
@dataclass(frozen=True)
class Profile:
    """The columns that a ranking reads, as they were in the pool."""

    columns: tuple[Usual, ...]
    respelled: bool
    """Whether the ranking follows respelled categories. A user's own code may not."""

    @classmethod
    def learn(cls, table: Table, columns: Iterable[Column], respelled: bool) -> Self:
        """Describe some columns from a sample of the pool."""
        if sparse.issparse(table.data):
            return cls((), respelled)
        sample = sample_rows(table, _POOL_ROWS)
        kinds = ("number", "date", "category", "ordered", "text", "vector")
        usual = (
            Usual.learn(c, sample.column(c.position), respelled)
            for c in columns
            if c.kind in kinds
        )
        return cls(tuple(usual), respelled)

    def misfits(self, table: Table) -> list[str]:
        """Say which columns have more than a stray value that is unlike the pool's."""
        if not _too_many(np.ones(min(table.n_rows, _LATER_ROWS), dtype=bool), 0.0):
            return []
        sample = sample_rows(table, _LATER_ROWS)
        return [
            misfit
            for usual in self.columns
            for misfit in usual.misfits(
                sample.column(usual.column.position), self.respelled
            )
        ]


def _too_many(flagged: Bools, usual: float) -> bool:
    share, usual = flagged.mean(), max(usual, _STRAY_SHARE)
    likelier = share * (1 - usual) >= _ODDS * usual * (1 - share)
    large = share > usual + _EXCESS and likelier
    return bool(large and bdtrc(flagged.sum() - 1, flagged.size, usual) < _LUCK)

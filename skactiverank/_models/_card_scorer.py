"""A scorecard as a ranker's scorer, with bins that come from the whole pool."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._container import Entry
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorecard._card import Card, Characteristic, Form
from skactiverank._models._scorecard._estimator import Scorecard, objections
from skactiverank._models._scorecard._fit import fit_card
from skactiverank._models._scorecard._layout import Layout
from skactiverank._models._scorecard._settings import Settings
from skactiverank._models._scorers import (
    Fit,
    Scorer,
    ScorerReader,
    ScorerWriter,
    Splitter,
    Trainer,
    register,
)
from skactiverank._models._written_columns import read_column, write_column
from skactiverank._tables._source import Table, as_table
from skactiverank.oracles._classes import plain


@register
@dataclass(frozen=True, eq=False, repr=False)
class CardScorer(Scorer):
    """A card whose log-odds are delivered as they are, so its points and SQL give them."""

    card: Card
    signs: list[int]
    """The constraint on each column of the pool."""
    names: list[str]
    named: bool
    """Whether the names are the user's own, rather than made from positions."""
    is_calibrated: bool = False
    given: dict[str, Any] | None = None
    """The scorecard's other parameters. A dict by column is a list of its items."""
    kind = "scorecard"
    is_points = True

    @classmethod
    def is_asked_for_by(cls, estimator: Any) -> bool:
        return isinstance(estimator, Scorecard)

    @classmethod
    def check(cls, trainer: Trainer, pool: Pool) -> None:
        own_event = trainer.estimator.pos_label
        if own_event is not None and plain(own_event) != trainer.event:
            raise ValueError(
                f"The scorecard's pos_label is {own_event!r}, but the ranker's event is "
                f"{trainer.event!r}. Set pos_label on the ranker alone."
            )
        layout = _layout(trainer, pool)
        if layout.left_out and not layout.characteristics:
            raise ValueError(
                "A scorecard can bin no column of X, so no label was bought. Add numbers "
                "or categories, or use the default scorer, which reads text and vectors."
            )
        layout.check()

    @classmethod
    def fit(cls, trainer: Trainer, pool: Pool, known: LabelledRows, final: bool) -> Fit:
        layout = _layout(trainer, pool)
        slots = layout.slots(pool.training_table(known.rows))
        card = fit_card(layout, slots, pool.training_labels(known.y))
        return Fit(cls.of(card, layout.settings, pool.table))

    @classmethod
    def of(cls, card: Card, settings: Settings, table: Table) -> Self:
        """Return the scorer of a card that was fitted to a table's columns."""
        named = isinstance(table.data, pd.DataFrame) and not isinstance(
            table.raw, np.ndarray
        )
        return cls(
            card,
            signs=[settings.signs.get(j, 0) for j in range(table.n_columns)],
            names=[table.name(j) for j in range(table.n_columns)],
            named=named and all(isinstance(name, str) for name in table.data.columns),
            given={
                "special_values": list(settings.special_values.items()) or None,
                "bins": list(settings.bins.items()) or None,
                "max_columns": settings.max_columns,
            },
        )

    @property
    def follows_respelling(self) -> bool:
        parts = self.card.characteristics
        return all(part.n_bins or part.respellings is not None for part in parts)

    def decision_function(self, X: Any) -> Floats:
        return self.card.log_odds(as_table(X))

    def along(self, shift: float, scale: float) -> Self:
        return replace(self, card=self.card.rescaled(shift, scale), is_calibrated=True)

    def splitter(self, positions: Ints, background: Any) -> Splitter:
        return lambda rows: (
            self.card.contributions(rows)[:, positions],
            self.card.intercept,
        )

    def shown(self, classes: NDArray[Any], event: Any) -> Scorecard:
        keys = self.names if self.named else range(len(self.names))
        signs = {key: sign for key, sign in zip(keys, self.signs, strict=True) if sign}
        given: dict[str, Any] = {
            name: {keys[j]: v for j, v in value} if isinstance(value, list) else value
            for name, value in (self.given or {}).items()
        }
        scorecard = Scorecard(signs or None, **given, pos_label=plain(event))
        scorecard._card, scorecard.n_features_in_ = self.card, len(self.names)
        scorecard.classes_, scorecard.event_ = classes, plain(event)
        if self.named:
            scorecard.feature_names_in_ = np.array(self.names, dtype=object)
        return scorecard

    def doubts(self, rows: Table, y: Ints) -> Iterator[str]:
        signs = {position: sign for position, sign in enumerate(self.signs) if sign}
        return objections(self.card, signs, rows, y)

    def write(self, writer: ScorerWriter) -> dict[str, Any]:
        parts = self.card.characteristics
        return {
            "intercept": self.card.intercept,
            "totals": self.card.totals,
            "characteristics": [
                {
                    "column": write_column(part.column),
                    "form": part.form,
                    "edges": part.edges,
                    "log_odds": part.log_odds,
                    "shares": part.shares,
                    "codes": np.array(part.codes),
                    "respellings": part.respellings,
                    "by_hand": part.by_hand,
                    "group_sizes": part.group_sizes,
                    "special_levels": part.n_special,
                    "rows_labels_events": part.counts,
                }
                for part in (
                    parts if writer.beside_pool else [p.shareable() for p in parts]
                )
            ],
            "directions": np.array(self.signs),
            "names": self.names,
            "names_were_given": self.named,
            "calibrated": self.is_calibrated,
            "given": self.given,
        }

    @classmethod
    def read(cls, entry: Entry, reader: ScorerReader) -> Self:
        n = reader.n_columns
        parts = [_read_part(item, n) for item in entry["characteristics"].items(n)]
        totals = entry.get("totals").optional(lambda e: e.floats(2))
        entry.must(
            all((part.counts is None) == (totals is None) for part in parts)
            and (totals is None or totals[0] > totals[1] > 0),
            "count the labels of every column or of none",
        )
        return cls(
            Card(entry["intercept"].number(), tuple(parts), totals),
            entry["directions"].ints(n, low=-1, end=2).tolist(),
            entry["names"].texts(n),
            entry["names_were_given"].flag(),
            entry["calibrated"].flag(),
            entry.get("given").optional(lambda e: _read_given(e, n)),
        )


def _layout(trainer: Trainer, pool: Pool) -> Layout:
    """Bin the pool once, and refuse settings that do not fit it."""
    key = CardScorer.kind, id(trainer.estimator)
    if key not in pool.learned:
        settings = Settings.read(trainer.estimator, pool.table)
        layout = Layout.learn(pool.table, settings, pool.schema)
        pool.learned[key] = layout, trainer.estimator  # which keeps its id taken
    found: Layout = pool.learned[key][0]
    return found


def _read_given(entry: Entry, n_columns: int) -> dict[str, Any]:
    def by_column(listed: Entry) -> list[Any]:
        items = (item.items(2, 2) for item in listed.items(n_columns))
        return [[j.whole(0, n_columns), [e.value for e in v.items()]] for j, v in items]

    return {
        "special_values": entry["special_values"].optional(by_column),
        "bins": entry["bins"].optional(by_column),
        "max_columns": entry["max_columns"].optional(lambda e: e.whole(1)),
    }


def _read_part(entry: Entry, n_columns: int) -> Characteristic:
    log_odds = entry["log_odds"].floats(None)
    part = Characteristic(
        read_column(entry["column"], n_columns),
        entry["form"].one_of(get_args(Form)),
        entry["edges"].rising(None),
        log_odds,
        entry["shares"].floats(log_odds.size),
        tuple(entry["codes"].floats(None).tolist()),
        entry["respellings"].optional(lambda e: tuple(e.texts())),
        entry.get("by_hand", False).flag(),
        tuple(item.whole(1) for item in entry.get("group_sizes", []).items()),
        entry.get("special_levels", 0).whole(),
        entry.get("rows_labels_events").optional(lambda e: e.reals(3, log_odds.size)),
    )
    n_usual = len(part.column.common_levels) - part.n_special
    fits = n_usual >= 0 and sum(part.group_sizes) in (0, 0 if part.n_bins else n_usual)
    entry.must(fits, "have a group for each level")
    entry["log_odds"].must(log_odds.size == part.n_slots, "have a value for each slot")
    return part

"""Judging scores that exist: every row is drawn, and nothing is trained."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import Pool
from skactiverank._quality._draws import label_weights
from skactiverank._quality._score_draws import (
    GivenScores,
    Sample,
    WorkingModel,
    draw_for_scores,
    round_shares,
)
from skactiverank._study._choosing._candidates import batch_sizes, next_batch_size
from skactiverank._study._ledger import (
    NO_LABEL,
    PENDING,
    Budget,
    Ledger,
    Proposal,
    Purpose,
)
from skactiverank._study._sampler import Findings, Sampler, State
from skactiverank._study._samplers._rounds import round_size
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import Classes


def score_positions(table: Table, columns: Any) -> tuple[int, ...]:
    """Find one column or several, by name or position."""
    wanted = list(columns) if pd.api.types.is_list_like(columns) else [columns]
    if not wanted:
        raise ValueError("evaluate must name at least one column of scores.")
    return tuple(table.position(column, "evaluate") for column in wanted)


def score_name(table: Table, position: int) -> Hashable:
    """Return a column's own name, or its position if it has none."""
    if not isinstance(table.data, pd.DataFrame):
        return position
    name: Hashable = table.data.columns[position : position + 1].tolist()[0]
    return name


def score_values(table: Table, position: int) -> NDArray[Any]:
    """Return a column as values that sort as the score does, or refuse it."""
    name, column = score_name(table, position), table.column(position)
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"The score {name!r} is missing for {missing.sum():,} of {missing.size:,} "
            f"rows, first at position {missing.argmax():,}. All scores are judged on the "
            "same rows: leave those rows out, or fill in the value that they are treated "
            "as having."
        )
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return np.asarray(column.cat.codes)
    values = np.asarray(column.to_numpy())
    if values.dtype.kind in "biuf":
        return values
    for value in column:
        if not isinstance(value, Number | np.bool_) or isinstance(value, complex):
            text = column[pd.to_numeric(column, errors="coerce").isna()].tolist()
            raise ValueError(
                f"The score {name!r} holds {[*text, value][0]!r}, which is not a number. "
                "Give numbers, higher meaning riskier. Grades can be numbered, or be an "
                "ordered pandas Categorical that ends with the riskiest."
            )
    return values.astype(float)


def check_scores(table: Table, positions: tuple[int, ...]) -> None:
    """Refuse scores that cannot be told apart by name, or that rank nothing."""
    names = pd.Series([score_name(table, j) for j in positions])
    for name in names[names.duplicated()].tolist():
        raise ValueError(f"The score {name!r} is there twice. Give each its own name.")
    varied = [
        (values != values[0]).any()
        for values in (score_values(table, j) for j in positions)
    ]
    if not any(varied):
        raise ValueError(
            "Every row has the same score, so the AUC is 0.5 whatever the labels are, "
            "and none was bought. Check that these are the right columns."
        )


@dataclass
class JudgeScores(Sampler):
    """Draws rows, with known chances, where they tell most about some scores' AUCs."""

    columns: tuple[int, ...]
    """The positions of the scores in the pool's table."""
    n_free: list[int] = field(default_factory=list)
    """How many rows each round was drawn from."""
    _scores: GivenScores | None = field(default=None, repr=False)
    name = "judge scores"

    def scores(self, pool: Pool) -> GivenScores:
        """Return the order that each score puts the pool in."""
        if self._scores is None:
            values = (score_values(pool.table, j) for j in self.columns)
            self._scores = GivenScores.of(values)
        return self._scores

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return the next round's draws."""
        free = np.flatnonzero(ledger.free())
        if not (most := min(ledger.labels_left, free.size)):
            return Proposal.nothing()
        usual = next_batch_size(batch_sizes(ledger.most_labels), ledger.n_charged)
        size = min(round_size(ledger, n, most if most == free.size else usual), most)
        scores, known = self.scores(pool), ledger.label >= 0
        model = WorkingModel.fit(
            scores, ledger.row[known], ledger.label[known], may_be_steep=False
        )
        rows, chances = draw_for_scores(scores, model.probability, free, size, rng)
        self.n_free.append(free.size)
        return Proposal.of(rows, Purpose.DRAWN, chances)

    def sample(self, ledger: Ledger) -> Sample:
        """Return the labels that count so far, with their weights."""
        given, rounds = ledger.given(), ledger.round - 1
        if (ledger.by_row() != NO_LABEL).all():
            last = np.zeros_like(rounds)
            whole = Sample.of_draws(
                ledger.row, ledger.label, last, np.ones(last.size), np.ones(1)
            )
            return whole.with_given(given.rows, given.y, np.ones(given.y.size))
        counted = label_weights(
            rounds, ledger.chance, ledger.label >= 0, ledger.label == PENDING
        )
        n_rounds = int(rounds[counted > 0].max(initial=-1)) + 1
        kept = rounds < n_rounds
        shares = round_shares(
            np.bincount(rounds[kept]), np.array(self.n_free[:n_rounds], dtype=np.int64)
        )
        draws = Sample.of_draws(
            ledger.row[kept],
            ledger.label[kept],
            rounds[kept],
            ledger.chance[kept],
            shares,
        )
        return draws.with_given(
            given.rows, given.y, self._given_weights(ledger, shares)
        )

    def _given_weights(self, ledger: Ledger, shares: Floats) -> Floats:
        """Return 1 for an owned label, and for an unasked one its later rounds' share.

        Until a row's label came, the draws stood for that row like any other. Counting
        it for those rounds too would count volunteered events twice.
        """
        missed = np.append(0, np.cumsum(shares))
        missed[-1] = 1
        told = np.array(sorted(ledger.unasked), dtype=np.int64)
        firsts = np.minimum(ledger.rounds_before_telling(told), shares.size)
        return np.append(np.ones(np.sum(ledger.owned != NO_LABEL)), 1 - missed[firsts])

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Refuse: there is no ranking of our own."""
        raise CampaignError(
            "This campaign judges scores that exist. It trains no model, so there is "
            "nothing to rank with or to export. For its results use `status` or `report`, "
            "or Campaign.evaluation(). To train a model on its labels, start another "
            "campaign with `init --from`."
        )

    def with_more_rows(self, ledger: Ledger) -> Sampler:
        """Refuse: the draws so far could not have fallen on the new rows."""
        raise CampaignError(
            "Rows cannot be added: this campaign judges scores on the rows that it began "
            "with. Start another campaign for the new rows."
        )

    def state(self) -> State:
        """Return the columns, and what each round could draw from."""
        return {
            "score_columns": list(self.columns),
            "n_free": self.n_free,
        }

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from `state`."""
        return cls(
            tuple(state["score_columns"]),
            list(state["n_free"]),
        )


def start_judging(
    table: Table,
    columns: tuple[int, ...],
    sample_ids: Any,
    groups: Any,
    owned: Ints,
    classes: Classes,
    budget: Budget,
    seed: int,
) -> Study:
    """Check the scores at these positions and start their study, buying nothing."""
    check_scores(table, columns)
    # No column is encoded: the others are only there for whoever labels the rows.
    pool = Pool(table, sample_ids, Schema(()), None, seed, groups)
    if pool.group_codes is not None and not pool.group_codes.any():
        raise ValueError(
            "All rows are in one group, which cannot show how groups differ. Give each "
            "customer a group of its own, or leave groups out."
        )
    return Study(pool, Ledger(owned, budget), JudgeScores(columns), classes)

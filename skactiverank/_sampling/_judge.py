"""Judging scores that exist: every row is drawn, and nothing is trained."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import label_weights
from skactiverank._estimate._judging import (
    GivenScores,
    Sample,
    WorkingModel,
    draw_for_scores,
    round_shares,
)
from skactiverank._sampling._choosing import batch_sizes, next_batch_size
from skactiverank._sampling._rounds import round_size
from skactiverank._sampling._score_columns import check_scores, score_values
from skactiverank._study import (
    NO_LABEL,
    PENDING,
    Budget,
    Findings,
    Ledger,
    Pool,
    Proposal,
    Purpose,
    Sampler,
    Settings,
    State,
    Study,
)
from skactiverank._table import Schema, Table
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import Classes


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

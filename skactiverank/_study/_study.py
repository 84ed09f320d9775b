"""The ask and tell loop that every front end drives."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Bools, Ints
from skactiverank._base._streams import Stream
from skactiverank._models._pool import Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._study._ledger import (
    NO_LABEL,
    SKIPPED,
    Budget,
    Ledger,
    Proposal,
    Purpose,
)
from skactiverank._study._sampler import Findings, Found, Result, Sampler
from skactiverank._tables._source import Table
from skactiverank.oracles._classes import Classes

_HISTORY = ["round", "phase", "n_labels", "n_events", "regret_estimate", "regret_bound"]
_CURVE = ["auc", "auc_low", "auc_high"]
# Indexed by a label's code, so that -2 and -1 count from the end.
_STATUS = np.array(["labelled", "labelled", "pending", "skipped"])


def within_cap(
    proposal: Proposal, order: Ints, ledger: Ledger, reserve: float
) -> tuple[Proposal, Ints]:
    """Return the proposal and the part of its random `order` that the cap allows.

    Draws end at the first row that does not fit, or once less than `reserve` is left.
    Passing over a dear draw for a cheap one would bias the sample. Those kept are a
    random part of all the draws, so their chances shrink in proportion.
    """
    if ledger.prices is None or ledger.budget.max_cost is None:
        return proposal, order
    rows, purpose = proposal.rows[order], proposal.purpose[order]
    prices = np.where(np.isin(rows, list(ledger.unasked)), 0.0, ledger.prices[rows])
    left = ledger.money_left - np.append(0.0, np.cumsum(prices))
    kept = np.logical_and.accumulate(np.maximum(prices, reserve) <= left[:-1])
    if kept.all():
        return proposal, order
    spare = left[kept.sum()]
    for i in np.flatnonzero(~kept & (purpose == Purpose.CHOSEN)):
        if max(prices[i], reserve) <= spare:
            kept[i], spare = True, spare - prices[i]
    drawn = purpose == Purpose.DRAWN
    share = (kept & drawn).sum() / max(drawn.sum(), 1)
    chance = proposal.chance * np.where(proposal.purpose == Purpose.DRAWN, share, 1.0)
    return Proposal(proposal.rows, proposal.purpose, chance), order[kept]


@dataclass
class Study:
    """Hands out rows and takes their labels, late and in parts if need be."""

    pool: Pool
    ledger: Ledger
    sampler: Sampler
    classes: Classes
    history: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By round, how things stood at the last answer before the next round."""

    def ask(self, n: int | None = None) -> Ints:
        """Return the tickets of up to n new rows; none when it must wait or stop."""
        ledger = self.ledger
        self.sampler = self.sampler.successor(self.pool, ledger)
        if ledger.out_of_rounds:
            return np.zeros(0, dtype=np.int64)
        rng = Stream.BATCH.generator(self.pool.seed, ledger.n_rounds)
        proposal = self.sampler.propose(self.pool, ledger, n, rng)
        if proposal.auc_so_far is not None and ledger.n_rounds in self.history:
            self.history[ledger.n_rounds] |= zip(
                _CURVE, proposal.auc_so_far, strict=True
            )
        # Shuffled, so that the order tells whoever labels them nothing.
        order, reserve = (
            rng.permutation(proposal.rows.size),
            self.sampler.reserve(ledger),
        )
        tickets = ledger.open_round(*within_cap(proposal, order, ledger, reserve))
        # A random draw must count wherever it falls, but no label is bought twice.
        # One that falls on an erased row is skipped.
        known = (ledger.answered_already | ~ledger.are_kept(ledger.row))[tickets]
        if known.any():
            rows = ledger.row[tickets[known]].tolist()
            labels = [ledger.unasked.get(row, SKIPPED) for row in rows]
            self.tell(tickets[known], np.array(labels))
        return self.ask(n) if known.any() and known.all() else tickets[~known]

    def tell(self, tickets: Ints, labels: Ints) -> None:
        """Enter or correct answers, coded 1, 0 or `SKIPPED`."""
        ledger = self.ledger
        ledger.label[tickets] = labels
        self.sampler.observe(ledger)
        self.history[ledger.n_rounds] = {
            "phase": self.sampler.phase,
            "n_labels": int(ledger.bought.sum()),
            "n_events": int(ledger.label[ledger.bought].sum()),
            **self.sampler.progress(),
        }

    def extend(self, budget: Budget) -> None:
        """Raise the limits."""
        self.ledger.budget = budget
        self.ledger.n_before_extension = self.ledger.row.size
        self.sampler = self.sampler.extended(self.ledger)

    def advanced(self) -> Self:
        """Return a view of this study in the phase that its next question would have."""
        return replace(self, sampler=self.sampler.successor(self.pool, self.ledger))

    @property
    def stop_reason(self) -> str | None:
        """Why there is nothing more to ask or to wait for, or None."""
        return None if self.ledger.waiting else self.sampler.stop_reason(self.ledger)

    def result(self) -> Result:
        """Return what the labels so far show. This changes nothing."""
        study = self.advanced()
        findings = study.sampler.conclude(self.pool, self.ledger)
        ranking = findings.ranking.remembering(self.ranked_table(), self.pool.schema)
        findings = replace(findings, ranking=ranking)
        rounds = [{"round": number, **row} for number, row in self.history.items()]
        if rounds and (estimate := findings.estimate) is not None:
            rounds[-1] |= zip(
                _CURVE, (estimate.auc, *estimate.auc_interval), strict=True
            )
        askable, owned = self.ledger.askable, self.ledger.owned != NO_LABEL
        described = {
            "all": self._scores_of(askable | (owned & self.ledger.live), ranking),
            "unowned": self._scores_of(askable, ranking),
        }
        return Result(
            study.sampler.goal,
            findings,
            described,
            study.stop_reason,
            self.classes.pair,
            self.classes.event,
            self.bought_labels(),
            self._queries(findings),
            pd.DataFrame(rounds, columns=[*_HISTORY, *_CURVE]),
            int(self.ledger.bought.sum()),
            Found.of(self.ledger),
            self._cost(),
        )

    def bought_labels(self) -> pd.Series:
        """Return the labels by id, in the order asked, without skips."""
        bought = self.ledger.usable
        ids = pd.Index(self.pool.ids(self.ledger.row[bought]), name="id")
        return pd.Series(
            self.classes.by_code[self.ledger.label[bought]], ids, name="label"
        )

    def asked_ids(self) -> pd.Series:
        """Return each question's id, which is missing if the row was erased."""
        ids = pd.Series(self.pool.ids(self.ledger.row))
        kept = self.ledger.are_kept(self.ledger.row)
        return ids if kept.all() else ids.convert_dtypes().where(kept)

    def ranked_table(self) -> Table:
        """Return the rows that ranks refer to."""
        ranked, table = self._ranked(), self.pool.table
        return table if ranked.all() else table.take(np.flatnonzero(ranked))

    def _ranked(self) -> Bools:
        live = self.ledger.live
        return live | (not self.sampler.follows_live_rows or not live.any())

    def _scores_of(self, rows: Bools, ranking: Ranking) -> PoolScores:
        """Return the tally of some rows, or of the pool if they are none."""
        others = np.flatnonzero(self._ranked() & ~rows)
        if not others.size or not rows.any():
            return ranking.pool_scores
        scores = ranking.log_odds(self.pool.table.take(others))
        return ranking.pool_scores.without(scores)

    def _cost(self) -> float | None:
        prices, ledger = self.ledger.prices, self.ledger
        return None if prices is None else math.fsum(prices[ledger.row[ledger.bought]])

    def _queries(self, findings: Findings) -> pd.DataFrame:
        ledger, cells = self.ledger, findings.cells
        answered = np.flatnonzero(ledger.label >= 0)
        labels = pd.Series(self.classes.by_code[ledger.label[answered]], answered)
        if answered.size < ledger.row.size:
            labels = labels.convert_dtypes()  # so that a gap does not turn 1 into 1.0
        prices = {} if ledger.prices is None else {"cost": ledger.prices[ledger.row]}
        return pd.DataFrame(
            {
                "id": self.asked_ids(),
                "round": ledger.round,
                "phase": np.where(ledger.certifying, "certify", "train"),
                "cell": -1 if cells is None else cells.of_question,
                "label": labels,
                "status": _STATUS[ledger.label],
                "weight": np.nan if cells is None else cells.weights,
                "chance": ledger.chance,
                "held_out_score": np.nan if cells is None else cells.held_out,
                **prices,
            },
            index=pd.RangeIndex(ledger.row.size),
        )

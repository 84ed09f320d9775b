"""Cells that are fixed before any label is bought, so that every label is a draw."""

from dataclasses import replace
from typing import Self

import numpy as np

from skactiverank._base._arrays import Floats
from skactiverank._base._streams import Stream
from skactiverank._models._pool import Pool
from skactiverank._models._ranking import Ranking
from skactiverank._models._rules import ByCell
from skactiverank._quality._cell_order import (
    CellCounts,
    assess_cells,
    estimate_cell_order,
    with_curve_of,
)
from skactiverank._study._ledger import NO_LABEL, Ledger
from skactiverank._study._sampler import Findings, Review, State
from skactiverank._study._samplers._advice import when_stuck
from skactiverank._study._samplers._cell_draws import (
    CellDraws,
    restored,
    shuffled,
    under,
)
from skactiverank._study._samplers._cells import cell_ranking, fixed_cells, flat_ranking
from skactiverank._study._settings import Settings
from skactiverank.metrics._regret import area, roc_corners
from skactiverank.partitions import Partition, ScoreBins
from skactiverank.partitions._product import fitted_facts, with_facts
from skactiverank.policies._cell_loop import DrawingRules, warn_if_one_cell

# Swapping two close bands of a sound score gains far less AUC than this.
_NOTABLE_GAIN = 0.02


class FixedCells(CellDraws):
    """Draws within a partition's cells. All rows of a cell share one score."""

    name = "fixed cells"

    @classmethod
    def start(
        cls, partition: Partition, rules: DrawingRules, pool: Pool, ledger: Ledger
    ) -> Self:
        """Fit the partition, and shuffle the rows of each cell."""
        cells = fixed_cells(partition, pool.table, ledger.owned, ledger.budget.repeat)
        warn_if_one_cell(cells.keys.size)
        return cls(*shuffled(cells, ledger.free(), ledger, rules))

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Order the cells by their draws, and judge that order."""
        cells, evidence = self.cells, self.evidence
        if ledger.labelled().n_rarer == 0:
            ranking = flat_ranking(pool, ledger, self.index)
        else:
            ranking = cell_ranking(cells, evidence, self.index, ledger.owned)
        rng = Stream.ESTIMATE.generator(pool.seed)
        rates = self.plausible_rates(rng)
        order = estimate_cell_order(evidence, rates, cells.n_rows, rng)
        counts = self._counts(ranking, pool, ledger)
        padded = np.pad(rates, [(0, 0), (0, counts.n_rows.size - cells.keys.size)])
        assessment = assess_cells(counts, padded, order)
        estimate = replace(
            with_curve_of(order, assessment), ks=order.ks, ks_interval=order.ks_interval
        )
        findings = self.cell_findings(ledger, rates, np.full(ledger.row.size, np.nan))
        return Findings(ranking, estimate, assessment, findings, self._doubts(rates))

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Say whether the order of the cells is still in doubt."""
        findings = self.conclude(pool, ledger)
        assert findings.cells is not None
        certificate = findings.cells.certificate
        if certificate.regret_estimate > certificate.epsilon:
            advice = (
                "More labels are likely to help: the order of the cells is in doubt."
            )
        else:
            advice = (
                "More labels are unlikely to improve the ranking much, as the order of the "
                "cells looks settled. They would narrow the intervals."
            )
        advice = " ".join([*findings.doubts, when_stuck(self, pool, ledger) or advice])
        return Review(findings.estimate, certificate, advice)

    def state(self) -> State:
        """Return the draws' state, and the partition as it was fitted."""
        facts = fitted_facts(self.cells.partition)
        return super().state() | {f"partition/{name}": v for name, v in facts.items()}

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from `state`."""
        partition = with_facts(settings.partition, under("partition/", state))
        return cls(*restored(state, partition, ledger, settings.drawing_rules))

    def _counts(self, ranking: Ranking, pool: Pool, ledger: Ledger) -> CellCounts:
        """Count rows and labels by cell. Owned rows in no such cell follow, by score."""
        cells, known, rule = self.cells, ledger.labelled(), ranking.rule
        of_label = cells.of_row[known.rows].astype(np.int64)
        log_odds = np.full(cells.keys.size, ranking.pool_scores.levels[0])
        if isinstance(rule, ByCell):
            log_odds = rule.of_cell[:-1]
        if (outside := of_label < 0).any():
            scores = ranking.log_odds(pool.table.take(known.rows[outside]))
            further, places = np.unique(scores, return_inverse=True)
            of_label[outside], log_odds = (
                log_odds.size + places,
                np.r_[log_odds, further],
            )
        owned = ledger.owned[known.rows] != NO_LABEL
        drawn = np.isin(known.rows, ledger.row[ledger.label >= 0])
        # A row that was asked about again counts once.
        first = np.zeros(owned.size, dtype=bool)
        first[np.unique(known.rows, return_index=True)[1]] = True
        n_rows = np.pad(cells.n_rows, (0, log_odds.size - cells.keys.size))
        tallies = (
            np.bincount(
                of_label[kind & first & (any_label | (known.y == 1))],
                minlength=log_odds.size,
            )
            for kind in (drawn, ~(drawn | owned), owned)
            for any_label in (True, False)
        )
        return CellCounts(log_odds, n_rows * (ledger.n_unlabelled > 0), *tallies)

    def _doubts(self, rates: Floats) -> tuple[str, ...]:
        """Say so if a user's score owes its figures to the reordering of its bands."""
        partition, evidence = self.cells.partition, self.evidence
        if not isinstance(partition, ScoreBins):
            return ()
        bands = partition._band_numbers()[self.cells.keys]
        scored = ~np.isnan(bands)
        if evidence.one_class or scored.sum() < 2:
            return ()
        weights = evidence.weights[scored] / evidence.weights[scored].sum()
        as_given, delivered = (
            np.median(area(*roc_corners(order[scored], rates[:, scored], weights)))
            for order in (bands, evidence.scores)
        )
        if delivered - as_given < _NOTABLE_GAIN:
            return ()
        return (
            "The event rate does not rise with the score, so its bands were put in another "
            "order. The figures judge that new order, not the score. Taken as given, with "
            f"higher meaning riskier, the bands have an AUC of about {as_given:.2f}. To "
            "judge the score itself, use skactiverank.evaluate.",
        )

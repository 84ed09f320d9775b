"""Cells that are fixed before any label is bought, so that every label is a draw."""

from typing import Self

from skactiverank._estimate import Estimate, cross_fitted, estimate
from skactiverank._sampling._advice import when_stuck
from skactiverank._sampling._cell_draws import CellDraws, restored, shuffled, under
from skactiverank._sampling._cell_loop import DrawingRules, warn_if_one_cell
from skactiverank._sampling._cells import fixed_cells
from skactiverank._sampling._rankings import cell_ranking, flat_ranking
from skactiverank._streams import Stream
from skactiverank._study import Findings, Ledger, Pool, Review, Settings, State
from skactiverank.partitions import Partition
from skactiverank.partitions._fitted import fitted_facts, with_facts


class FixedCells(CellDraws):
    """Draws within a partition's cells. All rows of a cell share one score."""

    name = "fixed cells"

    @classmethod
    def start(
        cls, partition: Partition, rules: DrawingRules, pool: Pool, ledger: Ledger
    ) -> Self:
        """Fit the partition, and shuffle the rows of each cell."""
        cells = fixed_cells(partition, pool.table, ledger.owned)
        warn_if_one_cell(cells.keys.size)
        return cls(*shuffled(cells, ledger.free(), ledger, rules))

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Order the cells by their draws."""
        if ledger.labelled().n_rarer == 0:
            ranking = flat_ranking(pool, ledger, self.index)
        else:
            ranking = cell_ranking(self.cells, self.evidence, self.index, ledger.owned)
        return Findings(
            ranking, self._estimate(pool, ledger), self.cell_findings(ledger)
        )

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Say whether the order of the cells is still in doubt."""
        certificate = self.certificate(ledger)
        if certificate.regret_estimate > certificate.epsilon:
            advice = (
                "More labels are likely to help: the order of the cells is in doubt."
            )
        else:
            advice = (
                "More labels are unlikely to improve the ranking much, as the order of the "
                "cells looks settled. They would narrow the intervals."
            )
        advice = when_stuck(self, ledger) or advice
        return Review(self._estimate(pool, ledger), certificate, advice)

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
        return cls(*restored(state, partition, ledger, DrawingRules.of(settings)))

    def _estimate(self, pool: Pool, ledger: Ledger) -> Estimate:
        used = self.counted(ledger) & (ledger.label >= 0)
        cells, rng = (
            self.cells.of_row[ledger.row[used]],
            Stream.ESTIMATE.generator(pool.seed),
        )
        draws = cross_fitted(self.evidence, cells, ledger.label[used], rng)
        return estimate(draws, self.cells.n_rows, rng)

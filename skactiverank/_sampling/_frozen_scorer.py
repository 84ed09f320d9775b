"""The scorer behind frozen cells, and the ranking and the estimate that rest on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from skactiverank._arrays import Bools, Floats, Ints
from skactiverank._certificate import fit_line
from skactiverank._estimate import Draws, Estimate, estimate, no_estimate
from skactiverank._ranking import (
    Bands,
    DefaultModel,
    LearnedCells,
    Model,
    PoolScores,
    Ranking,
    WithinBands,
)
from skactiverank._sampling._cell_draws import CellDraws, under
from skactiverank._sampling._cells import Cells
from skactiverank._sampling._rankings import band_edges, places_of
from skactiverank._sampling._trainer import ScorerTrainer
from skactiverank._scorer import Scorer
from skactiverank._streams import Stream
from skactiverank._study import NO_LABEL, LabelledRows, Ledger, Pool, Settings, State

_FLATTEST_SCALE = 0.05


@dataclass(frozen=True)
class FrozenScorer:
    """A scorer that has seen no certifying draw."""

    model: Model | None
    """None if its labels held one class."""
    trained_on: LabelledRows
    scores: Floats
    """Its log-odds for each row of the pool."""

    def ranking(
        self, draws: CellDraws, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Ranking:
        """Give each cell a band of log-odds, and place rows in it by a scorer."""
        cells, places = draws.cells, places_of(draws.evidence)
        assert isinstance(cells.partition, LearnedCells)
        model, scores = self.model, self.scores
        has_draws = (ledger.certifying & (ledger.label >= 0)).any()
        if model is None or (settings.refit and has_draws):
            model = ScorerTrainer.of(settings).fit(pool, ledger.labelled(), final=True)
            assert model is not None
            scores = model.decision_function(pool.table)
        # Each band takes its cell's share of the scores, which keeps their distribution.
        if model is self.model and np.array_equal(places, cells.keys):
            inner = cells.partition.edges
        else:
            by_place = np.bincount(places[cells.of_row])
            inner = np.quantile(scores, np.cumsum(by_place)[:-1] / by_place.sum())
        shift, scale = self._calibration(draws, ledger)
        edges = band_edges(shift + scale * inner)
        bands = Bands(model, shift, scale, edges[places], edges[places + 1])
        tally = PoolScores.tally(
            bands.place(scores, cells.of_row), _rows_stood_for(cells, ledger.owned)
        )
        return Ranking(WithinBands(cells.partition, bands), tally, draws.index)

    def estimate(
        self, draws: CellDraws, set_aside: Bools, pool: Pool, ledger: Ledger
    ) -> Estimate:
        """Judge the scorer on the draws."""
        used, of_row = draws.counted(ledger) & (ledger.label >= 0), draws.cells.of_row
        rows, labels = ledger.row[used], ledger.label[used]
        if not labels.size and not set_aside.any():
            return no_estimate(labels, "no rows were set aside for random draws.")
        if self.model is None and labels.size:
            reason = (
                "the training labels held one class, so no scorer was there to judge."
            )
            return no_estimate(labels, reason)
        # Training rows would distort the masses: the scorer has seen their labels.
        n_rows = np.bincount(of_row[set_aside], minlength=draws.cells.keys.size)
        cut = logit(expit(self.scores).mean())
        sample = Draws(of_row[rows], self.scores[rows], labels, cut)
        return estimate(sample, n_rows, Stream.ESTIMATE.generator(pool.seed))

    def state(self) -> State:
        """Return its labels and scores, and our own scorer whole. A user's is code."""
        arrays = (
            self.model.scorer.to_arrays()
            if isinstance(self.model, DefaultModel)
            else {}
        )
        return {
            "trained_rows": self.trained_on.rows,
            "trained_labels": self.trained_on.y,
            "frozen_scores": self.scores,
            **{f"scorer/{name}": array for name, array in arrays.items()},
        }

    @classmethod
    def restore(cls, state: State, settings: Settings, pool: Pool) -> Self:
        """Rebuild it from `state`, fitting a user's scorer again."""
        known = LabelledRows(state["trained_rows"], state["trained_labels"])
        if arrays := under("scorer/", state):
            model: Model | None = DefaultModel(pool.schema, Scorer.from_arrays(arrays))
        else:
            model = ScorerTrainer.of(settings).fit(pool, known, final=True)
        return cls(model, known, state["frozen_scores"])

    def _calibration(self, draws: CellDraws, ledger: Ledger) -> tuple[float, float]:
        """Fit the frozen scores to the draws, which the scorer never saw."""
        if self.model is None:
            return 0.0, 1.0
        used = draws.counted(ledger) & (ledger.label >= 0)
        labels = ledger.label[used]
        return fit_line(
            self.scores[ledger.row[used]],
            labels,
            np.ones_like(labels),
            trusted=isinstance(self.model, DefaultModel),
            least_scale=_FLATTEST_SCALE,
        )


def _rows_stood_for(cells: Cells, owned: Ints) -> Floats:
    """Return 1 for each row, or more where the rows are a sample of the pool."""
    stands_for, sampled = np.ones(owned.size), owned == NO_LABEL
    of_sampled = cells.of_row[sampled]
    stands_for[sampled] = cells.n_rows[of_sampled] / np.bincount(of_sampled)[of_sampled]
    return stands_for

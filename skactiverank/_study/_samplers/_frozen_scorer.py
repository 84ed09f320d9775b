"""The scorer behind frozen cells, and the ranking and the estimate that rest on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._posterior import fit_line
from skactiverank._models._own_scorer import another_scorer
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._models._rules import Bands, ByScore, LearnedCells, WithinBands
from skactiverank._models._scorers import (
    Calibrated,
    Fit,
    Scorer,
    scorer_as_bytes,
    scorer_from_bytes,
)
from skactiverank._quality._assessment import Assessment, assess
from skactiverank._quality._calibration import FLATTEST_SCALE, Calibration
from skactiverank._quality._cell_order import Draws, estimate_cell_order, with_curve_of
from skactiverank._quality._draws import WeightedLabels
from skactiverank._quality._estimate import no_estimate
from skactiverank._study._ledger import NO_LABEL, Ledger
from skactiverank._study._sampler import Findings, State
from skactiverank._study._samplers._cell_draws import CellDraws
from skactiverank._study._samplers._cells import (
    Cells,
    band_edges,
    flat_ranking,
    places_of,
)
from skactiverank._study._settings import Settings

_CHECKED_ROWS = 1000
# Another processor may stop an iterative fit a little elsewhere.
_SAME_SCORE = 1e-3


@dataclass(frozen=True)
class FrozenScorer:
    """A scorer that has seen no certifying draw."""

    model: Scorer | None
    """None if its labels held one class."""
    trained_on: LabelledRows
    scores: Floats
    """Its log-odds for each row of the pool."""
    written: NDArray[np.uint8] | None
    """The scorer as a campaign stores it, unless it is the user's code."""

    @classmethod
    def of(cls, model: Scorer | None, trained_on: LabelledRows, scores: Floats) -> Self:
        """Freeze a scorer."""
        written = None if model is None or model.is_code else scorer_as_bytes(model)
        return cls(model, trained_on, scores, written)

    def findings(
        self,
        draws: CellDraws,
        set_aside: Bools,
        settings: Settings,
        pool: Pool,
        ledger: Ledger,
    ) -> Findings:
        """Rank by the cells' order and a scorer within each, and judge just that."""
        if self.model is not None and self.model.is_points:
            # Its cells keep their order, and a refit would cross them.
            card = self.model.along(
                *_assessed(self.scores, draws, ledger).nearest_line()
                if _leaves_rows_out(draws, ledger)
                else self._line(draws, ledger)
            )
            ranking, fair = _by_points(card, draws, pool, ledger)
            return self._judged(ranking, fair, draws, set_aside, pool, ledger)
        has_draws = bool((ledger.certifying & (ledger.label >= 0)).any())
        refit = self.model is None or (settings.refit and has_draws)
        known = ledger.labelled() if refit else self.trained_on
        known = known.where(ledger.are_kept(known.rows))
        fit = Fit(self.model)
        if refit or has_draws:
            fit = settings.trainer.fit_held_out(pool, known, final=True)
        model, scores = (
            (fit.model, fit.scores(pool)) if refit else (self.model, self.scores)
        )
        if model is None or not pool.can_train(ledger.labelled().y):
            ranking = flat_ranking(pool, ledger, draws.index)
            fair = np.full(pool.n_rows, ranking.pool_scores.levels[0])
        elif model.is_points:  # first fitted now, within one cell
            ranking, fair = _by_points(model, draws, pool, ledger)
            fair[known.rows] = 0.0 if fit.held_out is None else fit.held_out
        else:
            ranking, fair = self._within_bands(model, scores, fit, draws, pool, ledger)
        return self._judged(ranking, fair, draws, set_aside, pool, ledger)

    def _within_bands(
        self,
        model: Scorer,
        scores: Floats,
        fit: Fit,
        draws: CellDraws,
        pool: Pool,
        ledger: Ledger,
    ) -> tuple[Ranking, Floats]:
        """Return the ranking, and each row's score in it had its label not been seen."""
        of_row = draws.cells.of_row
        own, own_cells = self.scores, of_row.copy()
        if fit.held_out is not None:
            held_out = fit.held_out_by_row(pool)
            own = np.where(np.isnan(held_out), scores, held_out)
            # The frozen scorer placed its own training rows too well.
            trained, unflattered = self.trained_on.rows, self.scores + own - scores
            own_cells[trained] = _partition(draws).band_of(unflattered[trained])
        bands = self._bands(model, scores, draws, ledger)
        if _leaves_rows_out(draws, ledger):
            curve = _assessed(bands.place(own, own_cells), draws, ledger).calibration
            bands, calibrated = _bent(bands, curve)
            own, scores = calibrated(own), calibrated(scores)
        stands_for = _rows_stood_for(draws.cells, ledger.owned)
        tally = PoolScores.tally(bands.place(scores, of_row), stands_for)
        ranking = Ranking(WithinBands(_partition(draws), bands), tally, draws.index)
        return ranking, bands.place(own, own_cells)

    def _bands(
        self, model: Scorer, scores: Floats, draws: CellDraws, ledger: Ledger
    ) -> Bands:
        """Give each cell a band of log-odds, in the order of the draws."""
        cells, places = draws.cells, places_of(draws.evidence)
        # Each band takes its cell's share of the scores, which keeps their distribution.
        if model is self.model and np.array_equal(places, cells.keys):
            inner = _partition(draws).edges
        else:
            by_place = np.bincount(places[cells.of_row])
            inner = np.quantile(scores, np.cumsum(by_place)[:-1] / by_place.sum())
        shift, scale = self._line(draws, ledger)
        edges = band_edges(shift + scale * inner)
        return Bands(model, shift, scale, edges[places], edges[places + 1])

    def _judged(
        self,
        ranking: Ranking,
        fair: Floats,
        draws: CellDraws,
        set_aside: Bools,
        pool: Pool,
        ledger: Ledger,
    ) -> Findings:
        """Judge a ranking on the draws. `fair` scores each row without its own label."""
        cells, rng = draws.cells, Stream.ESTIMATE.generator(pool.seed)
        weights, rates = draws.weights(ledger), draws.plausible_rates(rng)
        used = ~np.isnan(weights)
        rows, labels = ledger.row[used], ledger.label[used]
        if not labels.size and not set_aside.any():
            order = no_estimate(labels, "no rows were set aside for random draws.")
        elif self.model is None and labels.size:
            order = no_estimate(
                labels,
                "the training labels held one class, so no scorer was there to judge.",
            )
        else:
            # Training rows would distort the masses: the scorer has seen their labels.
            masses = np.bincount(cells.of_row[set_aside], minlength=cells.keys.size)
            within = Draws(cells.of_row[rows], fair[rows], labels)
            order = estimate_cell_order(draws.evidence, rates, masses, rng, within)
        assessment = _assessed(fair, draws, ledger).lacking(order.reason)
        assessment = assessment.everywhere(calibration=Calibration.identity())
        held_out = np.where(used, fair[ledger.row], np.nan)
        estimate = with_curve_of(order, assessment)
        return Findings(
            ranking, estimate, assessment, draws.cell_findings(ledger, rates, held_out)
        )

    def state(self) -> State:
        """Return its labels and scores, and our own scorer whole. A user's is code."""
        return {
            "trained_rows": self.trained_on.rows,
            "trained_labels": self.trained_on.y,
            "frozen_scores": self.scores,
            "frozen_scorer": self.written,
        }

    @classmethod
    def restore(cls, state: State, settings: Settings, pool: Pool) -> Self:
        """Rebuild it from `state`, fitting a user's scorer again."""
        known = LabelledRows(state["trained_rows"], state["trained_labels"])
        scores, written = state["frozen_scores"], state.get("frozen_scorer")
        if written is not None:
            return cls(
                scorer_from_bytes(written, pool.table.n_columns), known, scores, written
            )
        model = settings.trainer.fit(pool, known, final=True).model
        return cls(model and _as_frozen(model, scores, pool), known, scores, None)

    def _line(self, draws: CellDraws, ledger: Ledger) -> tuple[float, float]:
        """Fit the frozen scores to the draws, which the scorer never saw."""
        if self.model is None:
            return 0.0, 1.0
        used = draws.labelled(ledger)
        labels = ledger.label[used]
        return fit_line(
            self.scores[ledger.row[used]],
            labels,
            np.ones_like(labels),
            trusted=not self.model.is_code,
            least_scale=FLATTEST_SCALE,
        )


def _leaves_rows_out(draws: CellDraws, ledger: Ledger) -> bool:
    """Say whether a fit to the draws would miss owned rows, of which they say nothing."""
    return bool(draws.labelled(ledger).any() and (ledger.owned != NO_LABEL).any())


def _bent(bands: Bands, curve: Calibration) -> tuple[Bands, Callable[[Floats], Floats]]:
    """Return the bands with their log-odds calibrated, and what becomes of a score."""
    knots = (curve.scores - bands.shift) / bands.scale
    model = Calibrated(bands.model, Calibration(knots, curve.log_odds))
    inner, places = np.unique(bands.low, return_inverse=True)
    edges = band_edges(curve(inner[1:]))
    return Bands(model, 0.0, 1.0, edges[places], edges[places + 1]), model.calibrated


def _assessed(fair: Floats, draws: CellDraws, ledger: Ledger) -> Assessment:
    """Let the draws stand for every row that was not owned, the scorer's own too."""
    weights = draws.cells.n_rows.sum() * draws.weights(ledger)
    used = ~np.isnan(weights)
    sample = WeightedLabels.bought(ledger.row[used], ledger.label[used], weights[used])
    others = ledger.labelled(~used)
    others = others.where(~np.isin(others.rows, sample.rows))
    owned = ledger.owned != NO_LABEL
    return assess(
        fair,
        sample.after_given(others.rows, others.y, 1.0 * owned[others.rows]),
        trusted=False,
        population=~owned,
        multiplicity=_rows_stood_for(draws.cells, ledger.owned),
    )


def _by_points(
    model: Scorer, draws: CellDraws, pool: Pool, ledger: Ledger
) -> tuple[Ranking, Floats]:
    """Return the ranking by a scorecard alone, and its log-odds for the pool."""
    scores = model.decision_function(pool.table)
    tally = PoolScores.tally(scores, _rows_stood_for(draws.cells, ledger.owned))
    return Ranking(ByScore(model), tally, draws.index), scores


def _partition(draws: CellDraws) -> LearnedCells:
    assert isinstance(draws.cells.partition, LearnedCells)
    return draws.cells.partition


def _as_frozen(model: Any, frozen_scores: Floats, pool: Pool) -> Scorer:
    """Return a user's refitted model, if it is the one that the cells were cut from."""
    rows = slice(0, None, -(-pool.n_rows // _CHECKED_ROWS))
    # Format 1 took the second class of a model that was already fitted for the event.
    for reading in (model, replace(model, event_column=1)):
        assert isinstance(reading, Scorer)
        scores = reading.decision_function(pool.table.take(rows))
        if np.allclose(scores, frozen_scores[rows], rtol=0, atol=_SAME_SCORE):
            return reading
    raise another_scorer("stored scores that the cells were cut from")


def _rows_stood_for(cells: Cells, owned: Ints) -> Floats:
    """Return 1 for each row, or more where the rows are a sample of the pool."""
    stands_for, sampled = np.ones(owned.size), owned == NO_LABEL
    of_sampled = cells.of_row[sampled]
    stands_for[sampled] = cells.n_rows[of_sampled] / np.bincount(of_sampled)[of_sampled]
    return stands_for

"""How good a ranking is, judged from every label that was asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._arrays import Bools, Floats
from skactiverank._estimate import _measures
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._clustering import INDEPENDENT, Clustering
from skactiverank._estimate._estimate import (
    _FEWEST_OF_A_CLASS,
    _FPR_GRID,
    Estimate,
    _on_grid,
    no_estimate,
)
from skactiverank._estimate._intervals import share_interval
from skactiverank._estimate._population import Population
from skactiverank._estimate._tables import cutoff_table, grade_table
from skactiverank._estimate._weights import WeightedLabels

# Each label helps to score the others, so held-out scores vary together.
HELD_OUT_SPREAD = 1.5
# With fewer of a class, our scorer's log-odds are mostly its prior, and no evidence.
_ENOUGH_TO_TRUST = 10
WHOLE_POOL = "all rows"
UNOWNED = "the rows that had no label"
_ASKABLE = "the rows that may be asked, which leaves out {:,} that may not"


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that the estimates need, in a size that does not grow with the pool.

    Attributes
    ----------
    population : Population or None
        None if it has no rows.
    calibration : Calibration
        Turns its scores into the delivered log-odds.
    n_labels, n_events : int
        The labels that count, and the events among them.
    reason : str or None
        Why there are no estimates, if there are none.
    description : str
        Which rows the population is.
    whole_pool : Assessment or None
        The same with the owned rows, if there are any.
    """

    population: Population | None
    calibration: Calibration
    n_labels: int
    n_events: int
    reason: str | None
    description: str
    whole_pool: "Assessment | None" = None

    def auc(self) -> tuple[float, float, float]:
        """Return the AUC and the ends of its interval, or three NaNs."""
        if self.population is None or self.reason is not None:
            return np.nan, np.nan, np.nan
        value, ends = _figure(_measures.auc(*self.population.amounts()))
        return value, *ends

    def estimate(self) -> Estimate:
        """Return the headline figures with their intervals."""
        whole = self.whole_pool
        about: dict[str, Any] = {
            "n_labels": self.n_labels,
            "n_events": self.n_events,
            "population": self.description,
            "whole_pool": None if whole is None else whole.estimate(),
        }
        if self.population is None or self.reason is not None:
            return replace(no_estimate(np.zeros(0, int), str(self.reason)), **about)
        events, others = self.population.amounts()
        auc, (low, high) = _figure(_measures.auc(events, others))
        fpr, tpr = _measures.roc(events, others)
        ks, ks_low, ks_high = _widest(tpr - fpr)
        curves = _on_grid(fpr, tpr)
        lower, upper = share_interval(curves[0], curves[1:])
        precision, precision_interval = _figure(
            _measures.average_precision(events, others)
        )
        rate, left = (x.tolist() for x in self.population.rate_and_events_left())
        return Estimate(
            auc=auc,
            auc_interval=(low, high),
            gini=2 * auc - 1,
            gini_interval=(2 * low - 1, 2 * high - 1),
            ks=ks,
            ks_interval=(ks_low, ks_high),
            roc_band=pd.DataFrame(
                {"fpr": _FPR_GRID, "tpr": curves[0], "lower": lower, "upper": upper}
            ),
            average_precision=precision,
            average_precision_interval=precision_interval,
            event_rate=rate[0],
            event_rate_interval=(rate[1], rate[2]),
            events_left=left[0],
            events_left_interval=(left[1], left[2]),
            **about,
        )

    def grades(self, edges: ArrayLike) -> pd.DataFrame:
        """Return the rows and the event rate in each band of delivered probability.

        `edges` rise strictly within [0, 1], and k + 1 of them give k bands, each closed
        below. Labelled rows are placed by their held-out scores.
        """
        cuts = np.asarray(edges, dtype=float)
        inside = cuts.ndim == 1 and cuts.size > 1 and cuts[0] >= 0 and cuts[-1] <= 1
        if not inside or not np.all(np.diff(cuts) > 0):
            raise ValueError(
                "edges must be two or more rising probabilities from 0 to 1, such as "
                f"[0, 0.05, 0.2, 1]; got {edges!r}."
            )
        table = grade_table(self._rows(), self.calibration, cuts)
        return self._without_guesses(table, table.columns.get_loc("rate"))

    def cutoffs(self, shares: ArrayLike) -> pd.DataFrame:
        """Return what flagging each top share of the rows would catch and leave."""
        tops = np.atleast_1d(np.asarray(shares, dtype=float))
        if tops.ndim != 1 or not tops.size or not np.all((tops > 0) & (tops <= 1)):
            raise ValueError(
                "shares must be shares of the rows, above 0 and at most 1, such as "
                f"[0.01, 0.1]; got {shares!r}."
            )
        table = cutoff_table(self._rows(), self.calibration, tops)
        return self._without_guesses(table, table.columns.get_loc("precision"))

    def lacking(self, reason: str | None) -> "Assessment":
        """Return this assessment with no estimates, if there is a `reason` for that."""
        if reason is None:
            return self
        whole = None if self.whole_pool is None else self.whole_pool.lacking(reason)
        return replace(self, reason=reason, whole_pool=whole)

    def _rows(self) -> Population:
        """Return the rows described, or all rows if every label was owned."""
        if self.population is not None:
            return self.population
        assert self.whole_pool is not None
        return self.whole_pool._rows()

    def _without_guesses(self, table: pd.DataFrame, first: int) -> pd.DataFrame:
        """Blank the estimated columns if they would show only the prior."""
        if self.reason is not None:
            table.iloc[:, first:] = np.nan
        return table


def assess(
    scores: Floats,
    labels: WeightedLabels,
    *,
    trusted: bool,
    calibration: Calibration | None = None,
    population: Bools | None = None,
    multiplicity: Floats | float = 1.0,
    spread: float = HELD_OUT_SPREAD,
    clustering: Clustering = INDEPENDENT,
) -> Assessment:
    """Estimate the event rate at every score, from which all other figures follow.

    Parameters
    ----------
    scores : ndarray of shape (n_rows,)
        Finite and before calibration. A labelled row has its held-out score.
    labels : WeightedLabels
    trusted : bool
        Whether the scores are our own scorer's log-odds. Nothing is assumed of others,
        not even their direction.
    calibration : Calibration, optional
        By default the scores are the delivered log-odds.
    population : ndarray of shape (n_rows,), optional
        The rows to describe; by default all. Labelled rows outside it are owned, and
        are added for `whole_pool`.
    multiplicity : float or ndarray of shape (n_rows,)
        How many rows each score stands for, if it is of a sampled row or of a cell.
    spread : float
        How much more the labels vary than independent ones would: 1 for scores that
        no label has shaped.
    clustering : Clustering
        How far rows of one group repeat each other.

    Returns
    -------
    Assessment
    """
    sizes = np.broadcast_to(np.asarray(multiplicity, dtype=float), scores.shape)
    inside = (sizes > 0) & (True if population is None else population)
    everything = inside.copy()
    everything[labels.rows] = True
    n_barred = round(sizes[~everything].sum())

    def describe(rows: Bools, held: WeightedLabels) -> Assessment:
        y = held.y[held.weights > 0]
        used = held.where(held.asked & (held.weights > 0))
        trust = trusted and used.n_rarer >= _ENOUGH_TO_TRUST
        fitted = (
            Population.fit(
                scores,
                sizes,
                rows,
                held,
                trusted=trust,
                spread=spread,
                clustering=clustering,
            )
            if rows.any()
            else None
        )
        return Assessment(
            fitted,
            calibration or Calibration.identity(),
            n_labels=y.size,
            n_events=int(y.sum()),
            reason=_shortfall(held, fitted),
            description=_ASKABLE.format(n_barred) if n_barred else WHOLE_POOL,
        )

    owned = ~inside[labels.rows]
    assessment = describe(inside, labels.where(~owned))
    if not owned.any():
        return assessment
    whole = describe(everything, replace(labels, asked=labels.asked & ~owned))
    unowned = UNOWNED + f", except {n_barred:,} that may not be asked" * (n_barred > 0)
    return replace(assessment, description=unowned, whole_pool=whole)


def _shortfall(labels: WeightedLabels, population: Population | None) -> str | None:
    """Return why these labels cannot give an estimate, or None if they can."""
    if population is None:
        return "every row had a label already."
    # Given labels say nothing of other rows, but there may be no other row.
    counted = labels.weights > 0
    used = labels.where(counted & (labels.asked | ~population.unknown.any()))
    if used.n_rarer >= _FEWEST_OF_A_CLASS:
        return None
    advice = (
        "Labels count once their round and all earlier ones are answered."
        if np.any(labels.weights == 0)
        else "More labels would help."
    )
    return (
        f"the {used.y.size:,} labels that count held {used.y.sum():,} events, and it "
        f"takes {_FEWEST_OF_A_CLASS} of each class. {advice}"
    )


def _figure(values: Floats) -> tuple[float, tuple[float, float]]:
    """Return the first value, and an interval from the plausible ones after it."""
    low, high = share_interval(values[0], values[1:])
    return float(values[0]), (float(low), float(high))


def _widest(gaps: Floats) -> tuple[float, float, float]:
    """Return the widest estimated gap in [−1, 1], and the ends of its interval.

    The lower end is that cut's own, since the best of many noisy ends would flatter.
    """
    shares = (1 + gaps) / 2
    low, high = share_interval(shares[0], shares[1:])
    best = shares[0].argmax()
    ks, least, most = 2 * np.array([shares[0, best], low[best], high.max()]) - 1
    return float(ks), max(float(least), 0.0), float(most)

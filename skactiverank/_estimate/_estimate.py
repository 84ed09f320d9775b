"""AUC, Gini, KS and a ROC band from a stratified sample, by a Bayesian bootstrap."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._arrays import Floats, Ints
from skactiverank.metrics._curves import area, running_share

_FEWEST_OF_A_CLASS = 2
_MOST_UNSEEN_MASS = 0.1
_MAX_SCORE_LEVELS = 400
_N_RESAMPLES = 800
_MAX_WEIGHTS = 1_000_000
# Made-up labels of each class, spread over the cells. Without them, a sample with no
# misplaced row would claim an interval of no width.
_DOUBT = 0.5
_FPR_GRID = np.linspace(0, 1, 101)
_NO_INTERVAL = (np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Estimate:
    """How well the ranking separates the classes, judged from the labels bought.

    Each label is judged by a score that it did not shape, and weighted by the chance
    that its row had of being asked. The 95% intervals are approximate, not proven.

    Attributes
    ----------
    auc, gini, ks : float
        The area under the ROC curve, 2 AUC - 1, and the Kolmogorov-Smirnov distance
        at the cut that the ranking itself predicts to be best.
    auc_interval, gini_interval, ks_interval : (float, float)
        Their 95% intervals.
    roc_band : pandas.DataFrame
        `fpr`, `tpr`, and the `lower` and `upper` ends of a pointwise 95% band.
    n_labels, n_events : int
        The labels used, and the events among them.
    reason : str or None
        Why the figures are NaN, if they are.
    event_rate, average_precision, events_left : float
        The share of rows that are events, the mean precision at an event, and the
        number of events among the rows still unlabelled.
    event_rate_interval, average_precision_interval, events_left_interval : (float, float)
        Their 95% intervals.
    population : str
        The rows described. Rows whose labels were owned from the start are left out.
    whole_pool : Estimate or None
        With owned labels, the same figures for all rows.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> X, y = datasets.make_credit(3000, random_state=0)
    >>> ranker = ActiveBipartiteRanker(budget=400, random_state=0).fit(X, y)
    >>> low, high = ranker.estimate_.auc_interval
    >>> low < ranker.estimate_.auc < high
    True
    """

    auc: float
    auc_interval: tuple[float, float]
    gini: float
    gini_interval: tuple[float, float]
    ks: float
    ks_interval: tuple[float, float]
    roc_band: pd.DataFrame = field(repr=False)
    n_labels: int
    n_events: int
    reason: str | None = None
    event_rate: float = np.nan
    event_rate_interval: tuple[float, float] = _NO_INTERVAL
    average_precision: float = np.nan
    average_precision_interval: tuple[float, float] = _NO_INTERVAL
    events_left: float = np.nan
    events_left_interval: tuple[float, float] = _NO_INTERVAL
    population: str = "all rows"
    whole_pool: "Estimate | None" = field(default=None, repr=False)

    def __str__(self) -> str:
        if self.reason is not None:
            return textwrap.fill(f"There is no AUC estimate: {self.reason}", 79)
        figures = [
            ("AUC", self.auc, self.auc_interval, ".3f"),
            ("Gini", self.gini, self.gini_interval, ".3f"),
            ("KS", self.ks, self.ks_interval, ".3f"),
            (
                "Average precision",
                self.average_precision,
                self.average_precision_interval,
                ".3f",
            ),
            ("Event rate", self.event_rate, self.event_rate_interval, ".2%"),
            ("Events left", self.events_left, self.events_left_interval, ",.0f"),
        ]
        lines = [
            f"{name:<4} {value:{style}} ({low:{style}} to {high:{style}})"
            for name, value, (low, high), style in figures
            if not np.isnan(value)
        ]
        source = (
            f"Estimates with 95% intervals, from {self.n_labels:,} labels that held "
            f"{self.n_events:,} events."
        )
        if self.population != Estimate.population:
            source += f" They describe {self.population}."
        return "\n".join([*lines, textwrap.fill(source, 79)])


@dataclass(frozen=True)
class Draws:
    """Random draws within cells, each with a score that its label did not shape."""

    cells: Ints
    scores: Floats
    labels: Ints
    ks_cut: float
    """The score where the predicted rate passes the pool's, which is where KS peaks."""
    spread: float = 1.0
    """How much more they vary than independent draws would."""


def no_estimate(labels: Ints, reason: str) -> Estimate:
    """Return NaN for everything, with the reason."""
    band = pd.DataFrame(
        {"fpr": _FPR_GRID, "tpr": np.nan, "lower": np.nan, "upper": np.nan}
    )
    figures = (np.nan, _NO_INTERVAL)
    return Estimate(
        *figures, *figures, *figures, band, labels.size, int(labels.sum()), reason
    )


def estimate(draws: Draws, n_rows: Ints, rng: np.random.Generator) -> Estimate:
    """Estimate from draws out of `n_rows` rows per cell."""
    n_events = int(draws.labels.sum())
    if min(n_events, draws.labels.size - n_events) < _FEWEST_OF_A_CLASS:
        return no_estimate(
            draws.labels,
            f"the {draws.labels.size:,} random draws held {n_events:,} events, and it "
            f"takes {_FEWEST_OF_A_CLASS} of each class. More labels would help, or "
            "with learned cells a larger holdout.",
        )
    seen, cells = np.unique(draws.cells, return_inverse=True)
    if (unseen := 1 - n_rows[seen].sum() / n_rows.sum()) > _MOST_UNSEEN_MASS:
        return no_estimate(
            draws.labels,
            f"cells with {unseen:.0%} of the rows had no draw. That takes more labels, "
            "or fewer cells.",
        )
    levels = _levels(draws.scores)
    sample = _Sample(cells, levels, draws.labels)
    fpr, tpr = sample.curves(sample.counts[None], n_rows[seen][None])

    # A Dirichlet over n draws has (n - 1) / (n + 1) of the unbiased variance.
    n_draws = np.bincount(cells)[sample.cell]
    spread_by_group = draws.spread * (n_draws + 1) / np.maximum(n_draws - 1, 1)
    doubt = (
        _DOUBT * (n_rows[seen] / n_rows[seen].sum())[sample.cell] * sample.doubt_share
    )
    # The doubt only ever lowers a good curve, so it sets the lower ends alone.
    plain, doubted = (
        sample.resample(counts / spread_by_group, n_rows[seen], rng)
        for counts in (sample.counts, sample.counts + doubt)
    )

    auc = float(area(fpr, tpr)[0])
    low, high = _ends(auc, area(*plain), area(*doubted))
    # The widest of many noisy gaps would flatter, so the cut is the one predicted.
    corner = levels[draws.scores > draws.ks_cut].max(initial=-1) + 1
    gaps = [np.maximum((y - x)[:, corner], 0) for x, y in ((fpr, tpr), plain, doubted)]
    ks = float(gaps[0][0])
    ks_interval = _ends(ks, *gaps[1:])
    curve = np.interp(_FPR_GRID, fpr[0], tpr[0])
    lower, upper = _ends(curve, _on_grid(*plain), _on_grid(*doubted))
    band = pd.DataFrame(
        {"fpr": _FPR_GRID, "tpr": curve, "lower": lower, "upper": upper}
    )
    gini = (2 * auc - 1, (2 * low - 1, 2 * high - 1))
    return Estimate(
        auc, (low, high), *gini, ks, ks_interval, band, cells.size, n_events
    )


class _Sample:
    """The draws, merged into groups that share a cell, a score level and a label.

    Every (cell, level) has a group for each label, even if no draw fell in it.
    """

    def __init__(self, cells: Ints, levels: Ints, labels: Ints) -> None:
        n_levels = int(levels.max()) + 1
        keys, group = np.unique(cells * n_levels + levels, return_inverse=True)
        self.counts = np.bincount(2 * group + labels, minlength=2 * keys.size).astype(
            float
        )
        self.cell, level = np.divmod(np.repeat(keys, 2), n_levels)
        self.doubt_share = (
            np.repeat(np.bincount(group), 2) / np.bincount(cells)[self.cell]
        )
        groups, ones = np.arange(self.cell.size), np.ones(self.cell.size)
        self._to_cells = sparse.csr_array((ones, (groups, self.cell)))
        self._to_levels = sparse.csr_array((ones, (groups, 2 * level + groups % 2)))

    def curves(self, weights: Floats, masses: Floats | Ints) -> tuple[Floats, Floats]:
        """Return one ROC curve per row of group weights and of cell masses."""
        per_weight = masses / (weights @ self._to_cells)
        amounts = (weights * per_weight[:, self.cell]) @ self._to_levels
        return running_share(amounts[:, ::2]), running_share(amounts[:, 1::2])

    def resample(
        self, shape: Floats, n_rows: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return curves under random weights, and masses: the pool is a sample too."""
        n = int(np.clip(_MAX_WEIGHTS // shape.size, 200, _N_RESAMPLES))
        weights = rng.gamma(shape, size=(n, shape.size)) + 1e-300
        return self.curves(weights, rng.gamma(n_rows, size=(n, n_rows.size)))


def _levels(scores: Floats) -> Ints:
    """Rank the distinct scores from the highest, merging neighbours if too many."""
    levels = np.unique(-scores, return_inverse=True)[1]
    return levels * _MAX_SCORE_LEVELS // max(int(levels.max()) + 1, _MAX_SCORE_LEVELS)


def _on_grid(fprs: Floats, tprs: Floats) -> Floats:
    return np.array(
        [np.interp(_FPR_GRID, x, y) for x, y in zip(fprs, tprs, strict=True)]
    )


def _ends(value: Any, plain: Floats, doubted: Floats) -> tuple[Any, Any]:
    """Return the range that holds the value and the middle 95% of both resamples."""
    ends = [
        np.quantile(resampled, [0.025, 0.975], axis=0) for resampled in (plain, doubted)
    ]
    every = np.clip(np.concatenate([*ends, [value]]), 0, 1)
    return every.min(axis=0).tolist(), every.max(axis=0).tolist()

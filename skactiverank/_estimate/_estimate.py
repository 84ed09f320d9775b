"""The figures that say how good a ranking is."""

import textwrap
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skactiverank._arrays import Bools, Floats, Ints

_FEWEST_OF_A_CLASS = 2
_MOST_UNSEEN_MASS = 0.1
# With fewer labels of a class, one more or less moves the AUC by several points.
_FEW_OF_A_CLASS = 20
_FPR_GRID = np.linspace(0, 1, 101)
_NO_INTERVAL = (np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Estimate:
    """How well the ranking separates the classes, judged from the labels bought.

    It describes the ranking that is delivered, and allows for how each row came to be
    asked and for what its label taught. The 95% intervals are approximate, not proven.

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
            f"{name:<17} {value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
            for name, value, (low, high), digits in [
                ("AUC", self.auc, self.auc_interval, 3),
                ("Gini", self.gini, self.gini_interval, 3),
                ("KS", self.ks, self.ks_interval, 3),
                (
                    "Average precision",
                    self.average_precision,
                    self.average_precision_interval,
                    3,
                ),
                (
                    "Event rate",
                    self.event_rate,
                    self.event_rate_interval,
                    3 + (self.event_rate < 0.01),
                ),
            ]
            if not np.isnan(value)
        ]
        notes = [
            f"Estimates with 95% intervals for {self.population}, from {self.n_labels:,} "
            f"labels that held {self.n_events:,} events.",
            too_few_note(self) or "",
        ]
        if (whole := self.whole_pool) is not None and whole.reason is None:
            notes.append(
                f"With the owned rows too, the AUC is {whole.auc:.3f} and the event rate "
                f"{whole.event_rate:.3f}."
            )
        return "\n".join([*figures, textwrap.fill(" ".join(filter(None, notes)), 79)])


def too_few_note(estimate: Estimate) -> str | None:
    """Return a warning to put beside figures that rest on few labels of one class."""
    n_others = estimate.n_labels - estimate.n_events
    if min(estimate.n_events, n_others) >= _FEW_OF_A_CLASS:
        return None
    n, kind = min((estimate.n_events, "events"), (n_others, "non-events"))
    return f"Only {n} {kind} are too few to rely on: the truth may be far from this."


@dataclass(frozen=True)
class Draws:
    """Random draws within cells, each with a score that its label did not shape."""

    cells: Ints
    scores: Floats
    labels: Ints


def no_estimate(labels: Ints, reason: str) -> Estimate:
    """Return NaN for everything, with the reason."""
    band = pd.DataFrame(
        {"fpr": _FPR_GRID, "tpr": np.nan, "lower": np.nan, "upper": np.nan}
    )
    figures = (np.nan, _NO_INTERVAL)
    return Estimate(
        *figures, *figures, *figures, band, labels.size, int(labels.sum()), reason
    )


def too_few_draws(labels: Ints, n_rows: Ints, seen: Ints | Bools) -> str | None:
    """Say why draws from the cells `seen` support no estimate, if they do not."""
    n_events = int(labels.sum())
    if min(n_events, labels.size - n_events) < _FEWEST_OF_A_CLASS:
        return (
            f"the {labels.size:,} random draws held {n_events:,} events, and it "
            f"takes {_FEWEST_OF_A_CLASS} of each class. More labels would help, or "
            "with learned cells a larger holdout."
        )
    if (unseen := 1 - n_rows[seen].sum() / n_rows.sum()) > _MOST_UNSEEN_MASS:
        return (
            f"cells with {unseen:.0%} of the rows had no draw. That takes more labels, "
            "or fewer cells."
        )
    return None


def _on_grid(fprs: Floats, tprs: Floats) -> Floats:
    return np.array(
        [np.interp(_FPR_GRID, x, y) for x, y in zip(fprs, tprs, strict=True)]
    )

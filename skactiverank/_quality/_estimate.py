"""The figures that say how good a ranking is, and what twice the labels would buy."""

import math
import textwrap
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import public

FEWEST_OF_A_CLASS = 2
# An interval whose ends are further apart than this factor has no useful middle.
USEFUL_RATIO = 4
FPR_GRID = np.linspace(0, 1, 101)
_NO_INTERVAL = (np.nan, np.nan)

# A scorer's shortfall and an estimate's error both come of having few labels, so the
# interval's width predicts the gain. These shares of it are the mean gain over public
# and simulated tables, and the ends of a range that holds about nine gains in ten.
_GAIN = 0.075
_GAIN_RANGE = (-0.05, 0.25)
# Near an AUC of 1 the interval is wide for want of mistakes, with little left to gain.
_MOST_OF_THE_GAP = 0.2
_NARROWING = 1 / math.sqrt(2)


@public("skactiverank")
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
    value_found, value_left : float
        With `values`: the worth of the events known among these rows, and of those left.
    value_left_interval : (float, float)
        Its 95% interval. It assumes that rows of one score are as likely to be events
        whatever their value, so let the value be a column of X too.
    population : str
        The rows described. Rows whose labels were owned from the start are left out,
        and so are a campaign's retired rows.
    whole_pool : Estimate or None
        With owned labels, the same figures for all rows. Printing shows them first.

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
    value_found: float = np.nan
    value_left: float = np.nan
    value_left_interval: tuple[float, float] = _NO_INTERVAL

    def __str__(self) -> str:
        return as_text(self, ("All rows (.whole_pool)", "Unowned rows (this estimate)"))


def as_text(
    estimate: Estimate, headings: tuple[str, str] = ("All rows", "Unowned rows")
) -> str:
    """Write the figures for all rows and, under `headings`, any for the unowned rows."""
    whole = estimate.whole_pool or estimate
    if whole.reason is not None:
        return textwrap.fill(f"There is no AUC estimate: {whole.reason}", 79)
    figures = _figures(whole)
    note = f"Estimates with 95% intervals for {_basis(whole)}."
    if whole is not estimate:
        if estimate.reason is None:
            unowned = {"": headings[1]} | _figures(estimate)
            note += f" Beside them are those for {_basis(estimate)}."
        else:
            unowned = {"": headings[1], "AUC": "none"}
            note += f" The unowned rows have none: {estimate.reason}"
        figures = {
            name: f"{figure:<27} {unowned.get(name, '')}".rstrip()
            for name, figure in ({"": headings[0]} | figures).items()
        }
    lines = [f"{name:<17} {figure}" for name, figure in figures.items()]
    return "\n".join([*lines, textwrap.fill(note, 79)])


def has_useful_middle(low: float, high: float) -> bool:
    """Say whether a count's interval is narrow enough to be given with its middle."""
    return high + 1 <= USEFUL_RATIO * (low + 1)


def _figures(e: Estimate) -> dict[str, str]:
    figures = {
        name: f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
        for name, value, (low, high), digits in [
            ("AUC", e.auc, e.auc_interval, 3),
            ("Gini", e.gini, e.gini_interval, 3),
            ("KS", e.ks, e.ks_interval, 3),
            ("Average precision", e.average_precision, e.average_precision_interval, 3),
            (
                "Event rate",
                e.event_rate,
                e.event_rate_interval,
                3 + (e.event_rate < 0.01),
            ),
        ]
        if not np.isnan(value)
    }
    for name, left, (low, high), largest in [
        ("Events left", e.events_left, e.events_left_interval, 0),
        ("Value left", e.value_left, e.value_left_interval, e.value_left_interval[1]),
    ]:
        if not np.isnan(left):
            ends = f"{amount(low, largest)} to {amount(high, largest)}"
            is_useful = has_useful_middle(low, high)
            figures[name] = f"{amount(left, largest)} ({ends})" if is_useful else ends
    return figures


def amount(value: float, largest: float | None = None) -> str:
    """Write a count or a sum, with cents only if the `largest` beside it needs them."""
    largest = value if largest is None else largest
    return f"{value:,.{2 * bool(largest < 100 and largest % 1)}f}"


def _basis(estimate: Estimate) -> str:
    return (
        f"{estimate.population}, from {estimate.n_labels:,} labels that held "
        f"{estimate.n_events:,} events"
    )


def no_estimate(labels: Ints, reason: str) -> Estimate:
    """Return NaN for everything, with the reason."""
    band = pd.DataFrame(
        {"fpr": FPR_GRID, "tpr": np.nan, "lower": np.nan, "upper": np.nan}
    )
    figures = (np.nan, _NO_INTERVAL)
    return Estimate(
        *figures, *figures, *figures, band, labels.size, int(labels.sum()), reason
    )


def too_few_of_a_class(y: Ints, kind: str, waiting: bool) -> str:
    """Give the reason for labels of some `kind`, while others may be `waiting` to count."""
    advice = (
        "Labels count once their round and all earlier ones are answered."
        if waiting
        else "More labels would help."
    )
    return (
        f"the {y.size:,} {kind} that count held {y.sum():,} events, and it takes "
        f"{FEWEST_OF_A_CLASS} of each class. {advice}"
    )


def on_grid(fprs: Floats, tprs: Floats) -> Floats:
    """Read each ROC curve at `FPR_GRID`."""
    return np.array(
        [np.interp(FPR_GRID, x, y) for x, y in zip(fprs, tprs, strict=True)]
    )


@dataclass(frozen=True)
class Forecast:
    """What to expect after buying as many labels again. None of it is a guarantee.

    Attributes
    ----------
    n_labels : int
        The labels bought by then.
    auc, gain : float
        The AUC by then, and how much of it is new.
    gain_range : (float, float)
        Where the gain should lie about nine times in ten or more.
    width : float
        The width of the AUC's 95% interval by then.
    """

    n_labels: int
    auc: float
    gain: float
    gain_range: tuple[float, float]
    width: float


def forecast(estimate: Estimate, n_owned: int = 0) -> Forecast | None:
    """Forecast from an estimate on all bought labels, or return None if there is none.

    Owned labels already train the scorer, so with them the bought ones add less.
    """
    if estimate.reason is not None:
        return None
    n, auc, (low, high) = estimate.n_labels, estimate.auc, estimate.auc_interval
    doublings = math.log2((2 * n + n_owned) / (n + n_owned))
    scale = doublings * (high - low)
    gain = min(_GAIN * scale, _MOST_OF_THE_GAP * doublings * (1 - auc))
    least, most = (share * scale for share in _GAIN_RANGE)
    return Forecast(
        n_labels=2 * n,
        auc=auc + gain,
        gain=gain,
        gain_range=(least, min(most, 1 - low)),
        width=_NARROWING * (high - low),
    )

"""Running several methods on the same splits of one labelled table."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from skactiverank._base._arguments import check_count, check_fraction
from skactiverank._base._arrays import Ints
from skactiverank._rankers._labels import read_labels
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, as_table, refuse_other_order
from skactiverank.benchmarks._peers import usual_methods
from skactiverank.benchmarks._running import quietly, run_jobs

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` measured. The first method is the reference.

    Attributes
    ----------
    runs : pandas.DataFrame
        One row per fit: `method`, `budget`, `seed`, `n_labels`, the test `auc`, the
        ranker's own `auc_estimate` with `auc_lower` and `auc_upper` if it has one,
        the test rows' `mean_probability` and `event_rate`, and the `seconds` to fit.

    Examples
    --------
    >>> import pandas as pd
    >>> from skactiverank.benchmarks import Comparison
    >>> runs = pd.DataFrame(
    ...     {"method": list("aabb"), "budget": [100, 400] * 2, "seed": 0}
    ... ).assign(auc=[0.7, 0.8, 0.6, 0.75])
    >>> Comparison(runs).summary()["labels_saved"].tolist()
    [0.0, 0.0, nan, 200.0]
    """

    runs: pd.DataFrame

    def __repr__(self) -> str:
        return str(self.summary().round(4).to_string(index=False))

    def summary(self) -> pd.DataFrame:
        """Average the runs of each method at each budget.

        Returns
        -------
        pandas.DataFrame
            `method`, `budget`, the mean `auc` and its standard error `auc_se`.
            `difference` is that AUC minus the reference's, and `difference_se` is
            paired by seed. `labels_saved` is the budget minus the labels with which
            the reference reaches the same AUC, read off its curve. It is NaN where
            that lies outside the budgets tried.
        """
        wide = self.runs.pivot_table("auc", ["method", "budget"], "seed", sort=False)
        reference = wide.loc[self.runs["method"].iloc[0]]
        differences = wide.sub(reference, level="budget")
        table = pd.DataFrame(
            {
                "auc": wide.mean(axis=1),
                "auc_se": wide.sem(axis=1),
                "difference": differences.mean(axis=1),
                "difference_se": differences.sem(axis=1),
            }
        ).reset_index()
        # A dip in the curve is noise: more labels can always be left unbought.
        curve = reference.mean(axis=1).sort_index().cummax().drop_duplicates()
        needed = np.interp(
            table["auc"], curve, np.log(curve.index), left=np.nan, right=np.nan
        )
        saved = (table["budget"] - np.exp(needed)).round()
        return table.assign(
            labels_saved=saved.mask(table["method"] == table["method"][0], 0.0)
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the learning curves, each with a band of one standard error.

        The bands leave out the luck of the split, which all methods share.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(7, 4.4), layout="constrained")[1]
        runs = self.runs
        luck = runs.groupby("seed")["auc"].transform("mean") - runs["auc"].mean()
        paired = (runs["auc"] - luck).groupby([runs["method"], runs["budget"]])
        curves = paired.agg(["mean", "sem"]).fillna(0)
        lines, names = [], list(runs["method"].unique())
        for number, name in enumerate(names):
            curve = curves.loc[name]
            style = (
                {"color": "black", "linewidth": 2.4}
                if number == 0
                else {"linewidth": 1.3}
            )
            (line,) = ax.plot(
                curve.index,
                curve["mean"],
                marker="osv^D<>pP"[number % 9],
                markersize=4,
                **style,
            )
            low, high = curve["mean"] - curve["sem"], curve["mean"] + curve["sem"]
            ax.fill_between(
                curve.index, low, high, color=line.get_color(), alpha=0.15, linewidth=0
            )
            lines.append(line)
        budgets = sorted(runs["budget"].unique())
        ax.set(xscale="log", xlabel="Labels bought", ylabel="Test AUC")
        ax.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
        ax.minorticks_off()
        ax.grid(alpha=0.25)
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        legend = ax.legend(lines, ["method"] * len(lines), frameon=False, **place)
        # Set afterwards, since Matplotlib gives meaning to $ and to a leading _.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, parse_math=False)
        return ax


def compare(
    X: Any,
    y: ArrayLike,
    methods: Mapping[str, Any] | None = None,
    *,
    budgets: Sequence[int] = (250, 500, 1000),
    n_seeds: int = 5,
    pos_label: Any = None,
    test_size: float = 0.3,
    pool_size: int = 10_000,
    n_jobs: int | None = -1,
    verbose: int = 1,
) -> Comparison:
    """Trace each method's test AUC against the labels it buys.

    Seed s splits the table, stratified, with ``random_state=s``. Every method gets
    that pool, that test set and that seed, and is fitted afresh at each budget.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        Any table that the rankers accept.
    y : array-like of shape (n_rows,)
        Every row's label. A method sees only those that it buys.
    methods : mapping from name to estimator, optional
        Rankers, or pipelines that end in one. The first is the reference. They see y
        as 1 for the event and 0 otherwise. By default: `ActiveBipartiteRanker`, its
        scorer on random labels, a forest on random labels and, if modAL is installed,
        uncertainty sampling with gradient boosting.
    budgets : sequence of int, default=(250, 500, 1000)
        The label counts to try. One beyond the pool is cut to the pool's size.
    n_seeds : int, default=5
        The number of splits.
    pos_label : optional
        The event. By default, the greater of the two labels.
    test_size : float, default=0.3
        The share of rows kept for testing.
    pool_size : int, default=10000
        The most training rows to use as the pool.
    n_jobs : int or None, default=-1
        Parallel runs, through joblib.
    verbose : int, default=1
        1 shows a progress bar.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, PassiveRanker, datasets
    >>> from skactiverank.benchmarks import compare
    >>> X, y = datasets.make_credit(1500, random_state=0)
    >>> methods = {"active": ActiveBipartiteRanker(), "random": PassiveRanker()}
    >>> result = compare(X, y, methods, budgets=[100], n_seeds=2, n_jobs=1, verbose=0)
    >>> result.summary()[["method", "budget"]].values.tolist()
    [['active', 100], ['random', 100]]
    """
    table = as_table(X)
    Schema.learn(table)
    refuse_other_order(table, y=y)
    source = read_labels(table, y, None, None, None, pos_label)
    events = source.purchases.buy(np.arange(table.n_rows))
    if np.bincount(events, minlength=2).min() < 4:
        raise ValueError(
            f"A comparison needs at least 4 rows of each class; y has {events.sum():,} "
            f"events in {events.size:,} rows."
        )
    methods = usual_methods() if methods is None else methods
    _check_methods(methods)
    check_fraction("test_size", test_size)
    check_count("pool_size", pool_size)
    splits = []
    for seed in range(check_count("n_seeds", n_seeds)):
        pool, test = train_test_split(
            np.arange(table.n_rows),
            test_size=test_size,
            stratify=events,
            random_state=seed,
        )
        splits.append((pool[:pool_size], test))
    if np.ndim(budgets) != 1 or not len(budgets):
        raise ValueError(f"budgets must be a list of label counts; got {budgets!r}.")
    sizes = sorted(
        {min(check_count("Each budget", b), splits[0][0].size) for b in budgets}
    )

    parts = [[(table.take(rows), events[rows]) for rows in split] for split in splits]
    keys = list(product(methods, sizes, range(n_seeds)))
    jobs = [(methods[name], budget, seed, *parts[seed]) for name, budget, seed in keys]
    results = run_jobs(_one_run, jobs, n_jobs, bool(verbose))
    runs = pd.DataFrame(keys, columns=["method", "budget", "seed"])
    return Comparison(runs.join(pd.DataFrame(results)))


def _check_methods(methods: Any) -> None:
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError(f"methods must map names to rankers; got {methods!r}.")
    for name, method in methods.items():
        if not hasattr(method, "get_params") or not _named(method, "budget"):
            raise ValueError(
                f"Method {name!r} has no budget to set. Give a ranker or a pipeline that "
                "ends in one; PassiveRanker(estimator) fits a classifier on random labels."
            )


def _named(method: Any, parameter: str) -> list[str]:
    return [key for key in method.get_params() if key.rpartition("__")[2] == parameter]


def _one_run(
    method: Any,
    budget: int,
    seed: int,
    pool: tuple[Table, Ints],
    test: tuple[Table, Ints],
) -> dict[str, float]:
    model = clone(method)
    values = {
        "budget": budget,
        "random_state": seed,
        "pos_label": None,
        "classes": None,
    }
    model.set_params(
        **{key: v for name, v in values.items() for key in _named(model, name)}
    )
    with quietly():
        start = time.perf_counter()
        model.fit(pool[0].raw, pool[1])
        seconds = time.perf_counter() - start
    chances = model.predict_proba(test[0].raw)[:, 1]
    ranker = model[-1] if hasattr(model, "steps") else model
    estimate = getattr(ranker, "estimate_", None)
    low, high = (np.nan, np.nan) if estimate is None else estimate.auc_interval
    return {
        "n_labels": getattr(ranker, "n_labels_", budget),
        "auc": roc_auc_score(test[1], chances),
        "auc_estimate": np.nan if estimate is None else estimate.auc,
        "auc_lower": low,
        "auc_upper": high,
        "mean_probability": chances.mean(),
        "event_rate": test[1].mean(),
        "seconds": seconds,
    }

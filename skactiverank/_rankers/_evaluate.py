"""`evaluate`: a study of given scores, and an oracle."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._rankers._base import (
    buy,
    check_verbose,
    keeping_paid_labels,
    seed_for,
)
from skactiverank._rankers._evaluation import Evaluation, evaluation_of
from skactiverank._rankers._labels import check_groups, read_labels
from skactiverank._study._ledger import Budget
from skactiverank._study._samplers._given_scores import start_judging
from skactiverank._tables._source import Table, as_table, is_dask, refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._answers import Oracle

_ONLY_SCORE = "score"


def _score_table(scores: Any) -> Table:
    """Wrap the scores. A lone one without a name is called "score"."""
    if any(map(is_dask, scores.values() if isinstance(scores, Mapping) else [scores])):
        raise TypeError("evaluate needs the scores in memory. Pass scores.compute().")
    if nw.dependencies.is_polars_lazyframe(scores):
        scores = as_table(scores).raw
    if isinstance(scores, Mapping):
        scores = _from_mapping(scores)
    elif isinstance(scores, pd.Series):
        scores = scores.to_frame(_ONLY_SCORE if scores.name is None else scores.name)
    elif nw.dependencies.is_into_series(scores):
        series = nw.from_native(scores, series_only=True)
        scores = series.alias(series.name or _ONLY_SCORE).to_frame().to_native()
    elif not hasattr(scores, "columns") and np.ndim(scores) == 1:
        scores = pd.DataFrame({_ONLY_SCORE: scores})
    elif not hasattr(scores, "columns") and np.ndim(scores) != 2:
        raise TypeError(
            "scores must be a table with a column for each score, one column, or a dict "
            f"of columns; got {type(scores).__name__} of shape {np.shape(scores)}."
        )
    table = as_table(scores)
    if table.n_columns > table.n_rows and not hasattr(scores, "columns"):
        raise ValueError(
            f"scores has {table.n_rows:,} rows and {table.n_columns:,} columns. Each score "
            "is a column: use np.column_stack, or a dict from name to score."
        )
    return table


def _from_mapping(scores: Mapping[Any, Any]) -> pd.DataFrame:
    """Join columns by position, since aligning them would change what the ids mean."""
    shapes = {name: np.shape(values) for name, values in scores.items()}
    if len(set(shapes.values())) != 1 or len(next(iter(shapes.values()))) != 1:
        raise ValueError(
            "scores must hold one or more columns of the same length; got the shapes "
            f"{shapes}. Of predict_proba, take [:, 1]."
        )
    indexes = [v.index for v in scores.values() if isinstance(v, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            "The Series in scores have different indexes, so their rows may not match. "
            "Align them first, as with pd.DataFrame(scores)."
        )
    return pd.DataFrame(dict(scores))


def evaluate(
    scores: Any,
    y: ArrayLike | None = None,
    *,
    oracle: Oracle | None = None,
    budget: int | None = 1000,
    n_rounds: int | None = None,
    batch_size: int | None = None,
    sample_ids: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    pos_label: Any = None,
    random_state: Any = None,
    verbose: int = 0,
) -> Evaluation:
    """Buy a few labels, and estimate how well each given score ranks the whole pool.

    Every score is judged as given, with higher meaning more likely an event, and all on
    the same labels. Rows are drawn at random, more often where a label tells most about
    an AUC or about a difference between two, and are weighted to make up for that.
    If every label is already known, see `backtest`.

    Parameters
    ----------
    scores : table of shape (n_rows, n_scores), array-like of shape (n_rows,), or dict
        A pandas or polars frame or series, an array, or columns by name. Only their
        order matters. An array's columns go by position, and a lone score without a name
        is called "score". None may be missing.
    y : array-like of shape (n_rows,), optional
        With an oracle: labels already owned, and NaN or None elsewhere. They are free,
        and each stands for its own row. Without one: every row's label, bought under
        the budget as if from an oracle.
    oracle : callable, optional
        Takes an array of ids. Returns their labels in that order, or a mapping from id
        to label. None or NaN skips a row at no charge.
    budget : int or None, default=1000
        The most labels to buy. None buys them all.
    n_rounds : int, optional
        The most calls to the oracle. The budget is split evenly among them.
    batch_size : int, optional
        The most rows per call. By default the batches grow.
    sample_ids : array-like of shape (n_rows,), optional
        The id of each row. By default, its position.
    groups : array-like of shape (n_rows,), optional
        Each row's group, such as its customer. The intervals then describe new groups
        from the same source, and not only these rows.
    classes : array-like of shape (2,), optional
        The two labels, so that any other answer is refused.
    pos_label : optional
        The event's label. It is needed unless the labels are 0/1, -1/1 or booleans.
    random_state : int or generator, optional
        Makes the questions repeatable.
    verbose : int, default=0
        1 shows a progress bar.

    Returns
    -------
    Evaluation

    Raises
    ------
    OracleError
        If the oracle raises or its answer cannot be used. Like any error or interrupt
        after the first label, it carries what was paid for as `labels`.

    Examples
    --------
    >>> from skactiverank import datasets, evaluate
    >>> X, y = datasets.make_credit(5000, random_state=0)  # simulated loans
    >>> scores = X[["utilisation", "late_payments"]]
    >>> result = evaluate(scores, oracle=lambda i: y.iloc[i], budget=400, random_state=0)
    >>> difference, (low, high) = result.difference("utilisation", "late_payments")
    >>> low < difference < high
    True
    """
    if y is None and oracle is None:
        raise ValueError(
            "evaluate needs an oracle to buy labels from, or every row's label as y to "
            "simulate one."
        )
    check_verbose(verbose)
    limits = Budget(budget, n_rounds, batch_size, repeat=False)
    table, seed = _score_table(scores), seed_for(random_state, oracle)
    refuse_other_order(table, y=y, sample_ids=sample_ids, groups=groups)
    source = read_labels(table, y, oracle, sample_ids, classes, pos_label)
    study = start_judging(
        table,
        tuple(range(table.n_columns)),
        source.sample_ids,
        check_groups(groups, table.n_rows),
        source.owned,
        source.classes,
        limits,
        seed,
    )
    with keeping_paid_labels(source):
        buy(study, source, bool(verbose))
        result = replace(evaluation_of(study), _oracle_was_simulated=oracle is None)
        for doubt in result.doubts:
            warnings.warn(doubt, RankingWarning, stacklevel=2)
    return result

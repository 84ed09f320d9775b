"""`evaluate`: a study of given scores, and an oracle."""

import warnings
from typing import Any

from numpy.typing import ArrayLike

from skactiverank._arguments import check_count, check_seed
from skactiverank._estimators._buying import buy, keeping_paid_labels
from skactiverank._estimators._labels import check_groups, read_labels
from skactiverank._evaluation._evaluation import Evaluation
from skactiverank._evaluation._of_study import evaluation_of
from skactiverank._evaluation._scores import score_table
from skactiverank._sampling._judge import start_judging
from skactiverank._study import Budget
from skactiverank._table import refuse_other_order
from skactiverank.exceptions import RankingWarning
from skactiverank.oracles._answers import Oracle
from skactiverank.oracles._purchases import resumable_seed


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
    if not isinstance(verbose, bool):
        check_count("verbose", verbose, 0)
    limits = Budget(budget, n_rounds, batch_size, repeat=False)
    table, seed = score_table(scores), check_seed(random_state)
    if random_state is None:
        seed = resumable_seed(oracle, seed)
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
        result = evaluation_of(study)
        for doubt in result.doubts:
            warnings.warn(doubt, RankingWarning, stacklevel=2)
    return result

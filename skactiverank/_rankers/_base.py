"""What all rankers share: buying labels through a study, and predicting."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_count, check_seed
from skactiverank._certificate._summary import rounded_up
from skactiverank._models._pool import Pool
from skactiverank._models._rules import LearnedCells
from skactiverank._rankers._dask import working_sample
from skactiverank._rankers._labels import (
    COMMON_SHARE,
    LabelSource,
    check_costs,
    check_groups,
    check_values,
    read_earlier,
    read_labels,
)
from skactiverank._rankers._predictor import Predictor
from skactiverank._rankers._progress import progress_bar
from skactiverank._study._ledger import MOST_SKIPS_IN_A_ROW
from skactiverank._study._sampler import Result
from skactiverank._study._study import Study
from skactiverank._tables._source import Table, as_table, is_dask, refuse_other_order
from skactiverank.exceptions import OracleError, RankingWarning
from skactiverank.oracles._answers import Oracle
from skactiverank.oracles._purchases import resumable_seed
from skactiverank.policies._cell_loop import warn_if_one_cell


def check_verbose(verbose: Any) -> None:
    """Refuse anything but a flag or a count."""
    if not isinstance(verbose, bool):
        check_count("verbose", verbose, 0)


def seed_for(random_state: Any, oracle: Any) -> int:
    """Return a run's seed. With none given, a cached oracle resumes its last one."""
    seed = check_seed(random_state)
    return resumable_seed(oracle, seed) if random_state is None else seed


def buy(study: Study, source: LabelSource, verbose: bool) -> None:
    """Ask and tell until the study stops."""
    ledger = study.ledger
    with progress_bar(verbose, ledger.labels_left, "labels") as report:
        while (tickets := study.ask()).size:
            study.tell(tickets, source.purchases.buy(ledger.row[tickets]))
            bound = study.history[ledger.n_rounds].get("regret_bound")
            note = "training" if bound is None else f"regret bound {rounded_up(bound)}"
            report(ledger.n_charged, note)
    if ledger.row.size and not ledger.n_charged:
        raise OracleError(
            f"The oracle skipped all {ledger.row.size:,} rows that it was asked "
            "about. None or NaN means that a row cannot be labelled. Check that it "
            "knows these ids: they are row positions, unless sample_ids is given."
        )
    if ledger.trailing_skips >= MOST_SKIPS_IN_A_ROW:
        warnings.warn(
            f"The oracle skipped the last {ledger.trailing_skips:,} rows, so "
            f"the fit stopped at {ledger.n_charged:,} labels.",
            RankingWarning,
            stacklevel=3,
        )


@contextmanager
def keeping_paid_labels(source: LabelSource) -> Iterator[None]:
    """Attach what was paid for to whatever goes wrong, Ctrl-C included."""
    try:
        yield
    except BaseException as error:
        error.labels = paid = source.purchases.paid()  # type: ignore[attr-defined]
        if paid.size:
            error.add_note(
                f"The {paid.size:,} labels paid for so far are in this error's `labels` "
                "attribute. CachedOracle would keep them on disk."
            )
        raise


def warn_of_doubts(study: Study, result: Result) -> None:
    """Warn of each way in which a finished ranking could mislead."""
    cells = result.findings.ranking.cells
    if (
        cells is not None
        and isinstance(cells.partition, LearnedCells)
        and study.pool.can_train(study.ledger.labelled().y)
    ):
        warn_if_one_cell(cells.keys.size)
    for doubt in _doubts(study, result):
        warnings.warn(doubt, RankingWarning, stacklevel=3)


def _doubts(study: Study, result: Result) -> Iterator[str]:
    known, ranking = study.ledger.labelled(), result.findings.ranking
    if not study.pool.can_train(known.y):
        found = "Only events were" if known.y.any() else "No event was"
        yield (
            f"{found} found in {known.y.size:,} labels, so every row gets the same "
            "score and nothing is certified. Check pos_label, raise the budget, or "
            "give ActiveBipartiteRanker a prior_score to start from."
        )
    elif (
        study.classes.minus_one_was_passed_over
        and ranking.mean_probability > COMMON_SHARE
    ):
        yield (
            f"The label 1 was taken for the event, but about "
            f"{ranking.mean_probability:.0%} of the pool has it. If -1 marks the outliers, "
            "as in scikit-learn's detectors, the ranking is upside down: set pos_label=-1. "
            "Otherwise set pos_label=1."
        )
    if (model := ranking.rule.model) is not None and model.is_points:
        pool = study.pool
        yield from model.doubts(
            pool.training_table(known.rows), pool.training_labels(known.y)
        )
    yield from result.findings.doubts


class BaseRanker(Predictor):
    """A binary classifier that buys its own labels. Subclasses start the study."""

    __metadata_request__fit: ClassVar = {
        "oracle": True,
        "sample_ids": True,
        "groups": True,
        "costs": True,
        "earlier": True,
        "values": True,
    }

    estimator: Any
    budget: int | None
    classes: ArrayLike | None
    pos_label: Any
    random_state: Any
    n_jobs: int | None
    verbose: int
    max_cost: float | None
    _n_earlier = 0

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        oracle: Oracle | None = None,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        earlier: tuple[Any, ArrayLike] | None = None,
        values: ArrayLike | None = None,
    ) -> Self:
        """Buy labels for some rows of the pool, and learn a ranking from them.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            The pool: a pandas, polars or Dask frame, an array or a sparse matrix.
            Missing values, text, categories and dates need no preprocessing.
        y : array-like of shape (n_rows,), optional
            With an oracle: labels already owned, and NaN or None elsewhere. They are
            free. Without one: every row's label, bought under the budget as if from
            an oracle.
        oracle : callable, optional
            Takes an array of ids. Returns their labels in that order, or a mapping
            from id to label. None or NaN skips a row at no charge.
        sample_ids : array-like of shape (n_rows,), optional
            The id of each row. By default, its position in X.
        groups : array-like of shape (n_rows,), optional
            Each row's group, such as its customer. A group's rows are held out together,
            so the estimates describe new groups. No certificate is proven for groups.
        costs : array-like of shape (n_rows,), optional
            Each label's price, such as the loan amount, for `max_cost` and `cost_`. A row
            with an infinite price is never asked. It is ranked, but left out of the
            estimates.
        earlier : (table, array-like), optional
            Labelled rows of another pool with the same columns, such as last quarter's.
            They train the scorer, and count in no rank or estimate.
        values : array-like of shape (n_rows,), optional
            What each row is worth if it is an event, such as the amount at risk. The goal
            "find" then goes after value. `estimate_` gives the value found and left.

        Returns
        -------
        self

        Raises
        ------
        OracleError
            If the oracle raises or its answer cannot be used. Like any error or
            interrupt after the first label, it carries what was paid for as `labels`.
        """
        self._forget_fit()
        self._check_running_options()
        seed = seed_for(self.random_state, oracle)
        by_row = {
            "y": y,
            "sample_ids": sample_ids,
            "groups": groups,
            "costs": costs,
            "values": values,
        }
        if is_dask(X):
            X, by_row = working_sample(X, by_row, oracle is not None, self.budget, seed)
        table = as_table(X)
        table.note_columns(self, reset=True)
        refuse_other_order(table, **by_row)
        y, sample_ids, groups, costs, values = by_row.values()
        source = read_labels(table, y, oracle, sample_ids, self.classes, self.pos_label)
        source = replace(
            source,
            groups=check_groups(groups, table.n_rows),
            prices=check_costs(costs, source.owned),
            earlier=read_earlier(earlier, table, source.classes),
            values=check_values(values, table.n_rows),
        )
        study = self._start(table, source, seed, simulated=oracle is None)
        with keeping_paid_labels(source):
            buy(study, source, bool(self.verbose))
            result = study.result()
            self._note_earlier(study.pool)
            self._adopt(result)
            warn_of_doubts(study, result)
        return self

    def _forget_fit(self) -> None:
        """Make sure that a fit that fails leaves no earlier result behind."""
        for name in list(vars(self)):
            if name.endswith("_") and not name.startswith("_"):
                delattr(self, name)

    def _check_running_options(self) -> None:
        check_verbose(self.verbose)
        n_jobs = self.n_jobs
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
            raise ValueError(
                f"n_jobs must be None or a non-zero integer; got {n_jobs!r}."
            )

    def _start(
        self, table: Table, source: LabelSource, seed: int, simulated: bool
    ) -> Study:
        """Check the subclass's arguments and start its study, buying nothing."""
        raise NotImplementedError

    def _note_earlier(self, pool: Pool) -> None:
        self._n_earlier = 0 if pool.earlier is None else pool.earlier.y.size

    def _adopt(self, result: Result) -> None:
        self.labels_ = result.labels
        self.n_labels_ = result.n_labels
        self.cost_ = result.cost
        self.stop_reason_ = result.stop_reason
        self.estimator_ = result.findings.ranking.estimator(
            result.classes, result.event
        )
        super()._adopt(result)


def n_earlier_of(ranker: BaseRanker) -> int:
    """Return how many rows of other pools a fitted ranker was trained on."""
    return ranker._n_earlier

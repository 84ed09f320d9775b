"""What all rankers share: buying labels through a study, and predicting."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from skactiverank._arguments import check_count, check_seed
from skactiverank._estimators._buying import buy, keeping_paid_labels
from skactiverank._estimators._distributed import working_sample
from skactiverank._estimators._doubts import warn_of_doubts
from skactiverank._estimators._labels import (
    LabelSource,
    check_costs,
    check_groups,
    read_earlier,
    read_labels,
)
from skactiverank._estimators._predictor import Predictor
from skactiverank._study import Pool, Result, Study
from skactiverank._table import Table, as_table, refuse_other_order
from skactiverank._table._source import is_dask
from skactiverank.oracles._answers import Oracle
from skactiverank.oracles._purchases import resumable_seed


class BaseRanker(Predictor):
    """A binary classifier that buys its own labels. Subclasses start the study."""

    __metadata_request__fit: ClassVar = {
        "oracle": True,
        "sample_ids": True,
        "groups": True,
        "costs": True,
        "earlier": True,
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
        seed = check_seed(self.random_state)
        if self.random_state is None:
            seed = resumable_seed(oracle, seed)
        if is_dask(X):
            X, y, sample_ids, groups, costs = working_sample(
                X, y, sample_ids, groups, costs, oracle is not None, self.budget, seed
            )
        table = as_table(X)
        self._note_columns(table)
        refuse_other_order(
            table, y=y, sample_ids=sample_ids, groups=groups, costs=costs
        )
        source = read_labels(table, y, oracle, sample_ids, self.classes, self.pos_label)
        source = replace(
            source,
            groups=check_groups(groups, table.n_rows),
            prices=check_costs(costs, source.owned),
            earlier=read_earlier(earlier, table, source.classes),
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
        if not isinstance(self.verbose, bool):
            check_count("verbose", self.verbose, 0)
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
        self.n_labels_ = result.labels.size
        self.cost_ = result.cost
        self.stop_reason_ = result.stop_reason
        self.estimator_ = result.findings.ranking.estimator(
            result.classes, result.event
        )
        super()._adopt(result)


def n_earlier_of(ranker: BaseRanker) -> int:
    """Return how many rows of other pools a fitted ranker was trained on."""
    return ranker._n_earlier

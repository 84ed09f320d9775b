"""What all rankers share: buying labels through a study, and predicting."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from skactiverank._arguments import check_count, check_seed
from skactiverank._estimators._buying import buy, keeping_paid_labels
from skactiverank._estimators._distributed import working_sample
from skactiverank._estimators._doubts import warn_of_doubts
from skactiverank._estimators._labels import LabelSource, check_groups, read_labels
from skactiverank._estimators._predictor import Predictor
from skactiverank._study import Result, Study
from skactiverank._table import Table, as_table
from skactiverank._table._dask import is_dask
from skactiverank.oracles._answers import Oracle
from skactiverank.oracles._purchases import resumable_seed


class BaseRanker(Predictor):
    """A binary classifier that buys its own labels. Subclasses start the study."""

    __metadata_request__fit: ClassVar = {
        "oracle": True,
        "sample_ids": True,
        "groups": True,
    }

    estimator: Any
    budget: int | None
    classes: ArrayLike | None
    pos_label: Any
    random_state: Any
    n_jobs: int | None
    verbose: int

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        oracle: Oracle | None = None,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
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
            owns_y = oracle is not None
            X, y, sample_ids, groups = working_sample(
                X, y, sample_ids, groups, owns_y, self.budget, seed
            )
        table = as_table(X)
        self._note_columns(table)
        source = read_labels(table, y, oracle, sample_ids, self.classes, self.pos_label)
        source = replace(source, groups=check_groups(groups, table.n_rows))
        study = self._start(table, source, seed, simulated=oracle is None)
        with keeping_paid_labels(source):
            buy(study, source, bool(self.verbose))
            result = study.result()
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

    def _adopt(self, result: Result) -> None:
        self.labels_ = result.labels
        self.n_labels_ = result.labels.size
        self.stop_reason_ = result.stop_reason
        self.estimator_ = result.findings.ranking.estimator
        super()._adopt(result)

"""Rankers that buy labels the usual ways, to compare against."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from skactiverank._base._pickling import public
from skactiverank._models._pool import Pool
from skactiverank._models._scorers import Trainer
from skactiverank._rankers._base import BaseRanker
from skactiverank._rankers._graded import GradedRanker
from skactiverank._rankers._labels import LabelSource
from skactiverank._study._ledger import Budget
from skactiverank._study._sampler import Sampler
from skactiverank._study._samplers._baselines import (
    ModalStrategy,
    RandomLabels,
    UncertainLabels,
)
from skactiverank._study._samplers._start import start_ledger
from skactiverank._study._study import Study
from skactiverank._tables._source import Table


class _Baseline(BaseRanker):
    """Spends every label on training, so it has no certificate."""

    batch_size: int | None

    def _sampler(self, trainer: Trainer, pool: Pool) -> Sampler:
        raise NotImplementedError

    def _start(
        self, table: Table, source: LabelSource, seed: int, simulated: bool
    ) -> Study:
        budget = Budget(self.budget, None, self.batch_size, False, self.max_cost)
        pool = Pool.learn(
            table, source.sample_ids, None, seed, source.groups, source.earlier
        )
        trainer = Trainer(self.estimator, self.n_jobs, source.classes.event)
        ledger = start_ledger(source.owned, budget, source.prices, source.values, table)
        if ledger.most_labels:
            pool.refuse_if_useless(own_code=self.estimator is not None)
        trainer.check(pool)
        sampler = self._sampler(trainer, pool)
        return Study(pool, ledger, sampler, source.classes)


@public("skactiverank")
class PassiveRanker(_Baseline, GradedRanker):
    """Label rows at random, and fit a scorer on them.

    With the default scorer, it shows what `ActiveBipartiteRanker` gains by choosing
    its rows. It has the same methods, except `apply`.

    Parameters
    ----------
    estimator : classifier, optional
        The scorer, in place of ours.
    budget : int or None, default=1000
        The labels to buy; with None, all of them.
    batch_size : int, optional
        The most rows per call of the oracle. By default there is one call.
    classes, pos_label, random_state, n_jobs, verbose
        As in `ActiveBipartiteRanker`.
    max_cost : float, optional
        A cap on the sum of the `costs` given to `fit`. Prices steer nothing here.

    Attributes
    ----------
    estimate_, n_labels_, cost_, labels_, stop_reason_, estimator_, classes_
        As in `ActiveBipartiteRanker`.

    Examples
    --------
    >>> from skactiverank import PassiveRanker, datasets
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> PassiveRanker(budget=200, random_state=0).fit(X, y).n_labels_
    200
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        budget: int | None = 1000,
        batch_size: int | None = None,
        classes: ArrayLike | None = None,
        pos_label: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        max_cost: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.batch_size = batch_size
        self.classes = classes
        self.pos_label = pos_label
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.max_cost = max_cost

    def _sampler(self, trainer: Trainer, pool: Pool) -> Sampler:
        return RandomLabels(trainer)


@public("skactiverank")
class UncertaintySamplingRanker(_Baseline):
    """Label the rows that a modAL strategy picks, refitting after each batch.

    It needs the extra ``modal``. Rows are random until both classes have shown. It has
    the same `fit` and prediction methods as `ActiveBipartiteRanker`, except `apply`.
    Chosen labels alone give no estimate.

    Parameters
    ----------
    estimator : classifier, optional
        The scorer, in place of ours. It needs `predict_proba`.
    budget : int or None, default=1000
        The labels to buy; with None, all of them.
    query_strategy : callable, optional
        Called as ``query_strategy(classifier, X, n_instances=n)`` on the unlabelled
        rows, like `modAL.uncertainty.uncertainty_sampling`, which is the default.
    batch_size : int, optional
        The rows per round. By default, batches grow from 50 to 250.
    classes, pos_label, random_state, n_jobs, verbose
        As in `ActiveBipartiteRanker`.
    max_cost : float, optional
        A cap on the sum of the `costs` given to `fit`. Prices steer nothing here.

    Attributes
    ----------
    n_labels_, cost_, labels_, stop_reason_, estimator_, classes_
        As in `ActiveBipartiteRanker`.

    Examples
    --------
    >>> from modAL.uncertainty import entropy_sampling
    >>> from skactiverank import UncertaintySamplingRanker, datasets
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = UncertaintySamplingRanker(
    ...     budget=200, query_strategy=entropy_sampling, random_state=0
    ... )
    >>> bool(ranker.fit(X, y).labels_.mean() > y.mean())
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        budget: int | None = 1000,
        query_strategy: Callable[..., Any] | None = None,
        batch_size: int | None = None,
        classes: ArrayLike | None = None,
        pos_label: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        max_cost: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.query_strategy = query_strategy
        self.batch_size = batch_size
        self.classes = classes
        self.pos_label = pos_label
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.max_cost = max_cost

    def _sampler(self, trainer: Trainer, pool: Pool) -> Sampler:
        query = self.query_strategy
        strategy = ModalStrategy(query) if query else ModalStrategy.uncertainty()
        sampler = UncertainLabels(trainer, strategy)
        sampler.rehearse(pool)
        return sampler

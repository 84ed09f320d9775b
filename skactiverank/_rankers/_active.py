"""The main estimator."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactiverank._base._arrays import Ints
from skactiverank._base._pickling import public
from skactiverank._rankers._base import warn_of_doubts
from skactiverank._rankers._dask import lazy_on_dask
from skactiverank._rankers._graded import GradedRanker
from skactiverank._rankers._labels import LabelSource
from skactiverank._study._sampler import Result
from skactiverank._study._samplers._start import start_study
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study
from skactiverank._tables._source import Table
from skactiverank.partitions import Partition
from skactiverank.policies import Policy


@public("skactiverank")
class ActiveBipartiteRanker(GradedRanker):
    """Rank a pool while buying few labels, and say how good the ranking is.

    A partition turns rows into cells, and a policy chooses the cells to draw labels
    from. On a wide table the cells are learned, and cut again in every round: part of
    each batch is chosen, and the rest is drawn at random with known chances, so that
    every label both trains a scorer and measures it.

    A proof needs cells that stand still. With `goal="certify"`, learned cells *train
    then certify*: the scorer is trained first, then frozen and cut into cells, whose
    order is certified on rows that were set aside.

    Everything points at the event, `pos_label`, except `decision_function`. By
    scikit-learn's rule that points at `classes_[1]`, so with the labels "bad" and
    "good" it rises toward "good".

    Parameters
    ----------
    partition : str or Partition, default="auto"
        "uniform" or "quantile" for a K^d grid, "segments" for one cell per distinct
        row, "learned", or an object such as `partitions.ScoreBins`. "auto" takes
        segments if each can get 50 labels, a quantile grid on one column from 3,000
        labels and on two from 50,000, and learned cells otherwise. It also learns
        the cells when given an `estimator`, a `prior_score`, a `holdout`, owned
        labels, `groups`, `values`, `earlier` rows, rows that may not be asked, or the
        goal "find" or "cutoff".
    n_cells : int, optional
        K: per column for a grid, and in total for learned cells. By default a grid has
        about √labels / 2 cells in all, up to 256, and there are eight learned cells.
    policy : str or Policy, default="adaptive"
        "adaptive", "active-rank", "passive", "naive", "active-classification",
        "track-and-stop", "sticky", or an object; see `skactiverank.policies`.
    budget : int or None, default=1000
        The most labels to buy. With None, it goes on until the stop rule holds or
        the rows run out.
    epsilon : float, default=0.05
        The regret to certify. With no proof, changing it draws a warning.
    delta : float, default=0.05
        The chance that the certificate is wrong.
    target : {"roc", "auc"}, default="roc"
        Sup-norm ROC regret, or AUC regret.
    stop : {"guaranteed", "posterior", "budget", "policy"}, default="guaranteed"
        Stop when the proven bound reaches `epsilon`, when the posterior estimate
        does, never early, or when the policy has eliminated every cell. Learned
        cells never stop before the scorer has had its share.
    estimator : classifier, optional
        The scorer behind learned cells, in place of ours. It gets rows of X as they
        were passed, and y coded as 1 for the event and 0 otherwise.
    prior_score : str or int, optional
        The column of X that holds a score you already have, higher meaning more
        likely an event. It guides the first queries and our scorer.
    holdout : "auto", int or float, default="auto"
        With learned cells, the count or share of the labels that is kept for a
        certificate. "auto" trains on half of them, up to 2,000, and keeps the rest.
        With 0 every row is chosen, and there is no estimate either.
    refit : bool, default=True
        Whether the order within frozen cells learns from the holdout too.
    n_rounds : int, optional
        The most times to call the oracle. Batches are planned to fit.
    repeat_queries : bool, default=False
        True if asking about a row again gives a fresh, independent label. A fit
        with no budget then stops at 5,000,000 labels.
    batch_size : int, optional
        The most rows per call of the oracle. By default, batches grow.
    classes : array-like of shape (2,), optional
        The two labels. By default they are learned from `y` and the oracle.
    pos_label : optional
        The event. With an oracle it is needed unless the labels are 0/1, -1/1 or
        booleans. Otherwise it defaults to `classes_[1]`.
    random_state : int, numpy.random.Generator or RandomState, optional
        Makes the queries reproducible.
    n_jobs : int, optional
        Threads for fitting our scorer.
    verbose : int, default=0
        1 shows a progress bar with the labels spent and the current bound.
    goal : {"rank", "certify", "find", "cutoff"}, default="rank"
        What the labels go to. "rank" is the ranking and its estimate, and "certify" a
        proof of the cells' order. Fixed cells, a `holdout` above 0, `refit=False`,
        another `policy`, a `stop` of "posterior" or "policy", `repeat_queries`, or
        neither a `budget` nor a `max_cost` turn "rank" into "certify"; see `goal_`.
        "find" spends the labels on finding events, and still ranks the rest. It needs
        no `prior_score`, learns its cells and attempts no proof. `holdout` is then the
        count or share drawn at random, a tenth by default, on which
        `estimate_.events_left` rests.
        "cutoff" spends them on learning which rows lie below `break_even`, and buys few
        events. It reads `holdout` as "find" does, but by default draws every row.
    max_cost : float, optional
        A cap on the sum of the `costs` given to `fit`, which is never passed. Where it is
        tighter than `budget`, rows are asked for what they tell per unit of price. Frozen
        cells keep to the cap, but draw without regard to price, as their proof needs.
    break_even : float, optional
        The probability of the event at which accepting a row earns nothing. The goal
        "cutoff" needs it. With any goal, it adds the profit to `cutoffs`.

    Attributes
    ----------
    goal_ : {"rank", "certify", "find", "cutoff"}
        What ran. "certify" means that a proof was attempted, not that it succeeded.
    estimate_ : Estimate
        AUC, Gini, KS, average precision and the event rate with 95% intervals, from
        the labels bought. `grades` and `cutoffs` give tables of the same kind.
    certificate_ : Certificate
        The proven bound on the regret of the cells' order, and an estimate of it.
        It is 1 where no proof was attempted.
    n_labels_ : int
        How many labels were bought.
    cost_ : float or None
        The sum of their prices, if `fit` was given `costs`.
    labels_ : pandas.Series
        Those labels by id, in the order asked.
    queries_ : pandas.DataFrame
        Every row asked about: `id`, `round`, `phase` ("train" or "certify"), `cell`,
        `label`, `status` ("labelled" or "skipped"); the `weight`, which is the share
        of the pool that the label stands for; the row's `chance` of being asked, 1 if
        it was chosen and NaN within frozen cells; and its `held_out_score`, in
        log-odds of the event. With `costs`, also its `cost`.
    stop_reason_ : str
        "order_certified", "posterior", "eliminated", "budget", "pool_exhausted" or
        "limit".
    cells_ : pandas.DataFrame
        Highest event rate first: `description`, `n_rows`, `n_labels`, `n_events`, the
        weighted `observed_rate`, and the smoothed `event_rate` with its approximate
        95% interval, `rate_low` to `rate_high`. `lower` and `upper` are proven for all
        cells at once at any stop, and are 0 and 1 with no certifying draws.
    history_ : pandas.DataFrame
        One row per round: `round`, `phase`, `n_labels`, `n_events`,
        `regret_estimate`, `regret_bound`, and the learning curve in `auc`, `auc_low`
        and `auc_high`. With frozen cells, only the last round has those three.
    partition_ : Partition
        The fitted partition. It numbers cells its own way; `apply` follows `cells_`.
    estimator_ : classifier or None
        The scorer behind learned cells, pointing at the event.
    classes_ : ndarray of shape (2,)
        The labels, sorted.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> X, y = datasets.make_credit(6000, random_state=0)
    >>> pool, new = X[:4000], X[4000:]
    >>> ranker = ActiveBipartiteRanker(budget=400, random_state=0)
    >>> ranker = ranker.fit(pool, oracle=lambda rows: y.iloc[rows])
    >>> ranker.n_labels_, ranker.stop_reason_
    (400, 'budget')
    >>> ranker.score(new, y[4000:]) > 0.7
    True
    """

    def __init__(
        self,
        partition: str | Partition = "auto",
        *,
        n_cells: int | None = None,
        policy: str | Policy = "adaptive",
        budget: int | None = 1000,
        epsilon: float = 0.05,
        delta: float = 0.05,
        target: str = "roc",
        stop: str = "guaranteed",
        estimator: Any = None,
        prior_score: str | int | None = None,
        holdout: str | int | float = "auto",
        refit: bool = True,
        n_rounds: int | None = None,
        repeat_queries: bool = False,
        batch_size: int | None = None,
        classes: ArrayLike | None = None,
        pos_label: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        goal: str = "rank",
        max_cost: float | None = None,
        break_even: float | None = None,
    ) -> None:
        self.partition = partition
        self.n_cells = n_cells
        self.policy = policy
        self.budget = budget
        self.epsilon = epsilon
        self.delta = delta
        self.target = target
        self.stop = stop
        self.estimator = estimator
        self.prior_score = prior_score
        self.holdout = holdout
        self.refit = refit
        self.n_rounds = n_rounds
        self.repeat_queries = repeat_queries
        self.batch_size = batch_size
        self.classes = classes
        self.pos_label = pos_label
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.goal = goal
        self.max_cost = max_cost
        self.break_even = break_even

    @lazy_on_dask(lambda _: np.empty(0, np.int64))
    def apply(self, X: Any) -> Ints:
        """Return the cell of each row, as an index into `cells_`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for a row in a grid cell or segment that held no unlabelled pool row.
            It is scored by that cell's owned labels, or else at the pool's event rate.
        """
        table = self._table(X)
        assert self._ranking.cells is not None
        return self._ranking.cells.apply(table)

    def _start(
        self, table: Table, source: LabelSource, seed: int, simulated: bool
    ) -> Study:
        settings = settings_of(self, seed)
        if settings.limits.repeat and simulated:
            raise ValueError(
                "repeat_queries=True needs an oracle that gives a fresh label each time. "
                "y holds one fixed label per row, so asking again would prove nothing."
            )
        return start_study(
            settings,
            table,
            source.sample_ids,
            source.owned,
            source.classes,
            source.groups,
            source.prices,
            source.earlier,
            source.values,
        )[0]

    def _adopt(self, result: Result) -> None:
        index, cells = result.findings.ranking.cells, result.findings.cells
        assert index is not None
        assert cells is not None
        self.goal_ = result.goal
        self.partition_ = index.partition
        self.cells_ = cells.table
        self.queries_ = result.queries
        self.history_ = result.history
        self.certificate_ = cells.certificate
        super()._adopt(result)


def settings_of(ranker: ActiveBipartiteRanker, seed: int) -> Settings:
    """Return a ranker's parameters, with `seed` for its `random_state`."""
    values = {field.name: getattr(ranker, field.name) for field in fields(Settings)}
    return replace(Settings(**values), random_state=seed)


def ranker_of(study: Study, settings: Settings) -> ActiveBipartiteRanker:
    """Return the ranker that `fit` would leave after the study's answers so far."""
    ranker, result = ActiveBipartiteRanker(**vars(settings)), study.result()
    study.pool.table.note_columns(ranker, reset=True)
    ranker._note_earlier(study.pool)
    ranker._adopt(result)
    if result.stop_reason is not None:  # until then it is too early to tell
        warn_of_doubts(study, result)
    return ranker

"""Fit the scorer's members and blend them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._models._blend._ensembles import (
    DEEP_BOOSTER,
    PLAIN_FOREST,
    VARIED_FOREST,
    grow_boosted,
    grow_forest,
)
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._groups import (
    label_worth,
    make_folds,
    without_own_group,
)
from skactiverank._models._blend._logistic import LogisticFit, fit_logistic, thin
from skactiverank._models._blend._model import Additive, Blend, Fallback
from skactiverank._models._blend._sparse import SparseFit, fit_sparse
from skactiverank._models._blend._trees import Trees, tree_matrix
from skactiverank._tables._terms import Vocabulary

# Precisions of the priors on the balance between members, on the sum of their
# weights and on the intercept.
_BALANCE = 40.0
_SLOPE = 10.0
_INTERCEPT = 1.0
_MIN_WEIGHT = 0.02

_FEW_LABELS = 100
_MANY_LABELS = 5000
# Trees get half their usual weight when the rarer class has this many labels.
_TREE_HALF_TRUST = 3
_TREE_WEIGHT = 0.32
# Varied trees are better than plain ones, and earn more of the blend.
_VARIED_TREE_WEIGHT = 0.38
# Small leaves would learn nothing under the plain booster's ridge.
_DEEP_RIDGE = 1.5
# Noisy labels stop it long before this; clean ones use every round.
_DEEP_ROUNDS = 110
_WIDE = 128
# A forest seeks the best split in no more columns than this.
_QUICK_COLUMNS, _FINAL_COLUMNS = 20, 40


def blend(
    held_out: Floats, y: Ints, default: Floats, worth: Floats | float = 1.0
) -> tuple[float, Floats]:
    """Return the intercept and positive weights of the blended log-odds.

    `held_out` has one column per member. A few hundred labels say little about
    which member is best, so the weights are shrunk towards `default`.
    """

    def loss(parameters: Floats) -> tuple[float, Floats]:
        intercept, weights = parameters[0], parameters[1:]
        log_odds = intercept + held_out @ weights
        residuals = worth * (expit(log_odds) - y)
        excess = weights.sum() - default.sum()
        imbalance = weights - default * weights.sum() / default.sum()
        penalty = (
            _BALANCE * imbalance @ imbalance
            + _SLOPE * excess**2
            + _INTERCEPT * intercept**2
        )
        pull = _BALANCE * (imbalance - imbalance @ default / default.sum())
        gradient = np.r_[
            residuals.sum() + _INTERCEPT * intercept,
            residuals @ held_out + pull + _SLOPE * excess,
        ]
        misfit = worth * (np.logaddexp(0, log_odds) - y * log_odds)
        return misfit.sum() + penalty / 2, gradient

    bounds = [(None, None)] + [(_MIN_WEIGHT, None)] * len(default)
    best = minimize(loss, np.r_[0, default], jac=True, method="L-BFGS-B", bounds=bounds)
    return float(best.x[0]), best.x[1:]


@dataclass(frozen=True)
class _Effort:
    """How much work each member may do."""

    logistic_rows: int
    n_updates: int
    n_trees: int
    n_folds: int
    n_rounds: int
    rate: float

    @property
    def n_sparse_folds(self) -> int:
        """A sparse fit is quick, so it can keep more of the labels than a booster."""
        return 2 * self.n_folds


def _effort(n_labels: int, final: bool) -> _Effort:
    if not final:
        return _Effort(3000, n_updates=2, n_trees=16, n_folds=2, n_rounds=10, rate=0.5)
    if n_labels < _FEW_LABELS:
        return _Effort(3000, n_updates=4, n_trees=30, n_folds=3, n_rounds=12, rate=0.4)
    if n_labels < _MANY_LABELS:
        return _Effort(
            5000, n_updates=6, n_trees=100, n_folds=4, n_rounds=60, rate=0.15
        )
    return _Effort(20_000, n_updates=5, n_trees=60, n_folds=3, n_rounds=200, rate=0.12)


class BlendFit(NamedTuple):
    """The result of `fit_blend`."""

    scorer: Blend
    held_out: Floats
    """Each row's log-odds on the scorer's scale, from members that did not see its label.

    Only the blend's weights and the boosters' stopping round did.
    """
    logistic: LogisticFit | None
    """The logistic member, unless no column varies."""
    term_weights: Floats | None = None
    """What each of the vocabulary's terms adds to the scorer's log-odds."""


@one_blas_thread()
def fit_blend(
    features: Features,
    codes: Ints,
    y: Ints,
    rng: np.random.Generator,
    *,
    final: bool,
    n_jobs: int | None = None,
    varied: bool = False,
    groups: Ints | None = None,
    terms: tuple[Vocabulary, sparse.csr_array] | None = None,
) -> BlendFit:
    """Fit a logistic model, a forest and boosted trees, and blend their log-odds.

    Parameters
    ----------
    features : Features
        Learned from the pool that the rows came from.
    codes : ndarray of shape (n, n_coded)
        From `features.bins`.
    y : ndarray of shape (n,)
        1 for an event, else 0. Both must occur.
    rng : numpy.random.Generator
    final : bool
        False for the quick fit between query rounds, True for the best model.
    n_jobs : int, optional
        Other than None or 1, the members are fitted side by side when there are
        thousands of labels. The result is the same.
    varied : bool
        For a final fit on 100 to 5,000 labels: grow trees of several shapes, which
        ranks a little better and takes longer.
    groups : ndarray of shape (n,), optional
        Rows of one group are held out together. There must be two groups or more.
    terms : tuple, optional
        A vocabulary and the rows' terms, on which a sparse model joins the blend.

    Returns
    -------
    BlendFit
    """
    y = np.asarray(y, dtype=np.intp)
    features = features.final if final else features
    base = float(logit(y.mean()))
    inputs = features.tree_inputs
    if not len(inputs):
        return BlendFit(_constant_scorer(features, base), np.full(len(y), base), None)

    effort = _effort(len(y), final)
    matrix = tree_matrix(codes, inputs)
    is_wide = len(inputs) > _WIDE
    varied = varied and final and _FEW_LABELS <= len(y) < _MANY_LABELS
    most = (_FINAL_COLUMNS if final else _QUICK_COLUMNS) / len(inputs)
    shapes = [_trying(most, s) for s in (VARIED_FOREST if varied else PLAIN_FOREST)]
    rngs = [np.random.default_rng(seed) for seed in rng.integers(2**63, size=3)]
    logistic_job = partial(
        _fit_logistic_member, features, codes, y, groups, effort, rngs[0]
    )
    forest_job = partial(
        grow_forest, matrix, y, inputs, effort.n_trees, rngs[1], shapes, groups
    )
    boosted_job = partial(
        grow_boosted,
        matrix,
        y,
        inputs,
        base,
        n_folds=effort.n_folds,
        n_rounds=effort.n_rounds,
        rate=effort.rate,
        rng=rngs[2],
        is_wide=is_wide,
        groups=groups,
    )
    if varied:
        boosted_job = partial(_with_deep_booster, boosted_job)
    if n_jobs in (None, 1) or len(y) < _MANY_LABELS:
        logistic, coef, by_logistic = logistic_job()
        forest, by_forest = forest_job()
        boosted, by_boosted = boosted_job()
    else:
        with ThreadPoolExecutor(1) as executor:
            boosting = executor.submit(boosted_job)
            logistic, coef, by_logistic = logistic_job()
            forest, by_forest = forest_job()
            boosted, by_boosted = boosting.result()

    # Only the logistic model has a prior to fall back on when events are few.
    n_rare = min(y.sum(), len(y) - y.sum())
    usual = _VARIED_TREE_WEIGHT if varied else _TREE_WEIGHT
    on_trees = usual * n_rare / (n_rare + _TREE_HALF_TRUST)
    worth = label_worth(y, groups)
    by_member = np.column_stack([by_logistic, by_forest, by_boosted])
    intercept, weights = blend(
        by_member,
        y,
        np.array([1 - 2 * on_trees, on_trees, on_trees]),
        worth,
    )
    held_out = intercept + by_member @ weights
    on_logistic, on_forest, on_boosted = weights
    coef = on_logistic * coef
    coef[0] += intercept + on_boosted * base
    scorer = Blend(
        bins=features.bins,
        kernel=features.kernel,
        additive=Additive.from_coef(features, coef),
        boosted=replace(boosted, leaves=on_boosted * boosted.leaves),
        forest=forest,
        forest_weight=np.array(on_forest),
        fallback=Fallback.none(),
    )
    fit = BlendFit(scorer, held_out, logistic)
    if terms is not None and n_rare > 1 and terms[1].nnz:
        folds = make_folds(y, groups, effort.n_sparse_folds, rng)
        member = fit_sparse(
            features, *terms, codes, y, logistic.variances, folds, worth
        )
        fit = _with_sparse(fit, member, features, y, worth)
    if (column := features.prior_column) is None:
        return fit
    event_rate = float(expit(scorer.coded_log_odds(features.sample)).mean())
    fallback = Fallback.fit(
        column, features.counts[column], codes[:, column], y, event_rate
    )
    return fit._replace(
        scorer=replace(fit.scorer, fallback=fallback),
        held_out=fallback.mixed(fit.held_out, fallback.alone(codes)),
    )


def _trying(most: float, shape: Mapping[str, Any]) -> Mapping[str, Any]:
    """Limit the share of the columns that a tree tries. Random splits cost a third."""
    most *= 3 if shape.get("splitter") == "random" else 1
    return {**shape, "max_features": min(shape["max_features"], most)}


def _with_sparse(
    fit: BlendFit, member: SparseFit, features: Features, y: Ints, worth: Floats | float
) -> BlendFit:
    """Blend the sparse member in.

    It competes with the others for what they all can see, and adds what only it can.
    """
    by_part = np.column_stack([fit.held_out, member.held_out])
    default = np.array([1 - member.share, member.share, 1])
    intercept, weights = blend(by_part, y, default, worth)
    on_others, on_member, on_extra = weights
    ours, its = fit.scorer, Additive.from_coef(features, on_member * member.coef)
    scorer = replace(
        ours,
        additive=Additive(
            np.array(intercept + on_others * ours.additive.constant + its.constant),
            on_others * ours.additive.tables + its.tables,
            on_others * ours.additive.heights,
        ),
        boosted=replace(ours.boosted, leaves=on_others * ours.boosted.leaves),
        forest_weight=np.array(on_others * ours.forest_weight),
    )
    term_weights = member.weights * np.where(member.is_extra, on_extra, on_member)
    return BlendFit(scorer, intercept + by_part @ weights, fit.logistic, term_weights)


def _with_deep_booster(job: partial[tuple[Trees, Floats]]) -> tuple[Trees, Floats]:
    """Return the mean of the plain and the deep booster, each on its own folds."""
    plain, by_plain = job()
    deep, by_deep = job(n_rounds=_DEEP_ROUNDS, shapes=DEEP_BOOSTER, ridge=_DEEP_RIDGE)
    renumbered = deep.splits + np.array([len(plain.leaves), 0, 0, 0, 0])
    both = Trees(
        np.vstack([plain.splits, renumbered]),
        np.vstack([plain.leaves, deep.leaves]) / 2,
    )
    return both, (by_plain + by_deep) / 2


def _fit_logistic_member(
    features: Features,
    codes: Ints,
    y: Ints,
    groups: Ints | None,
    effort: _Effort,
    rng: np.random.Generator,
) -> tuple[LogisticFit, Floats, Floats]:
    """Return the fit on thinned rows, coefficients for all, and held-out log-odds."""
    rows, shift = thin(y, effort.logistic_rows, rng)
    basis = features.basis(codes[rows])
    kept = None if groups is None else groups[rows]
    worth = label_worth(y[rows], kept)
    fit = fit_logistic(
        basis, y[rows], features.kinds, features.columns, effort.n_updates, worth
    )
    coef = fit.coef.copy()
    coef[0] -= shift
    held_out: Floats = np.empty(len(y))
    if len(rows) < len(y):
        held_out = Additive.from_coef(features, coef).total(codes, features.kernel)
    own = (
        fit.held_out
        if kept is None
        else without_own_group(fit, basis, y[rows], kept, worth)
    )
    held_out[rows] = own - shift
    return fit, coef, held_out


def _constant_scorer(features: Features, log_odds: float) -> Blend:
    coef = np.zeros(len(features.kinds))
    coef[0] = log_odds
    additive = Additive.from_coef(features, coef)
    none = Trees.from_fitted([])
    return Blend(
        features.bins,
        features.kernel,
        additive,
        none,
        none,
        np.array(0.0),
        Fallback.none(),
    )

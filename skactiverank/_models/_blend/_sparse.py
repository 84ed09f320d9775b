"""The member that gives every category and word a weight: a sparse logistic model."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._models._blend._codes import Kind
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._logistic import pooled_ratio
from skactiverank._tables._terms import Vocabulary

# The variance of one weight before any label, and how many weights that belief is worth.
_WORD_VARIANCE, _CATEGORY_VARIANCE = 2.5, 0.25
_PSEUDO_COUNT = 2.5
_N_UPDATES = 3
# With text it starts with most of the blend, and has half of that once the rarer class
# has this many labels, from which trees can learn.
_MOST_SHARE, _HALF_SHARE = 0.85, 75
_CURVES = Kind.RANK, Kind.VALUE, Kind.GAP


@dataclass(frozen=True, eq=False)
class SparseFit:
    """The result of `fit_sparse`.

    Attributes
    ----------
    coef : ndarray of shape (n_basis,)
        On `Features.basis`.
    weights : ndarray of shape (n_terms,)
    is_extra : ndarray of shape (n_terms,)
        The categories that no other member can tell apart.
    held_out : ndarray of shape (n, 2)
        What all else adds to each row's log-odds, and what those do, without its label.
    share : float
        The part of the blend that it should get, unless the labels say otherwise.
    """

    coef: Floats
    weights: Floats
    is_extra: Bools
    held_out: Floats
    share: float


def extra_categories(vocabulary: Vocabulary, features: Features) -> Bools:
    """Say which terms are categories with no curve of their own among the features."""
    n_coded, shared_code = len(features.counts), vocabulary.schema.max_codes - 1
    levels = features.curve_columns[features.curve_kinds == Kind.LEVEL]
    n_curves = np.bincount(levels, minlength=n_coded).clip(max=shared_code)
    varies = n_curves[vocabulary.owners] > 0
    return np.asarray(varies & (vocabulary.codes >= n_curves[vocabulary.owners]))


def fit_sparse(
    features: Features,
    vocabulary: Vocabulary,
    terms: sparse.csr_array,
    codes: Ints,
    y: Ints,
    variances: Floats,
    folds: Ints,
    worth: Floats | float,
) -> SparseFit:
    """Fit the terms beside a line for each number, with a prior variance per column.

    `variances` are those that the logistic member learned for `features.basis`. Only
    terms that a labelled row holds are fitted, so the work follows the labels.
    """
    is_own = features.curve_columns < len(vocabulary.schema.columns)
    curves = np.flatnonzero(is_own & np.isin(features.curve_kinds, _CURVES))
    lines = features.curves[curves, codes[:, features.curve_columns[curves]]]
    lines = sparse.csr_array(lines * np.sqrt(variances[1 + curves]))
    seen, worth = np.unique(terms.indices), np.broadcast_to(worth, y.shape)
    terms, is_word = terms[:, seen], vocabulary.codes[seen] < 0
    spreads = start = np.sqrt(np.where(is_word, _WORD_VARIANCE, _CATEGORY_VARIANCE))
    for update in range(1 + _N_UPDATES):
        X = sparse.hstack([terms.multiply(spreads), lines], format="csr")
        intercept, coef = _ridge(X, y, worth)
        on_terms, on_lines = np.split(coef, [seen.size])
        if update < _N_UPDATES:
            # MacKay's update, as if no two terms shared a row.
            p = expit(intercept + X @ coef)
            precision = ((worth * p * (1 - p)) @ X.power(2))[: seen.size]
            size, fixed = (on_terms * spreads / start) ** 2, precision / (1 + precision)
            ratio = pooled_ratio(vocabulary.owners[seen], size, fixed, _PSEUDO_COUNT)
            spreads = start * np.sqrt(ratio)

    is_extra = extra_categories(vocabulary, features)
    of_extra = np.pad(is_extra[seen], (0, curves.size))
    held_out = np.empty((y.size, 2))
    for held in (folds == fold for fold in np.unique(folds)):
        level, slopes = _ridge(X[~held], y[~held], worth[~held])
        parts = np.column_stack([slopes * ~of_extra, slopes * of_extra])
        held_out[held] = X[held] @ parts + [level, 0]

    n_rare = min(y.sum(), y.size - y.sum())
    share = is_word.any() * _MOST_SHARE / (1 + n_rare / _HALF_SHARE)
    on_basis, weights = np.zeros(variances.size), np.zeros(is_extra.size)
    on_basis[0], on_basis[1 + curves] = (
        intercept,
        on_lines * np.sqrt(variances[1 + curves]),
    )
    weights[seen] = on_terms * spreads
    return SparseFit(on_basis, weights, is_extra, held_out, share)


def _ridge(X: sparse.csr_array, y: Ints, worth: Floats) -> tuple[float, Floats]:
    """Return the intercept, and the weights under a standard normal prior."""
    from sklearn.linear_model import LogisticRegression

    if not 0 < y.sum() < y.size:
        return float(logit((y.sum() + 0.5) / (y.size + 1))), np.zeros(X.shape[1])
    model = LogisticRegression(max_iter=1000).fit(X, y, worth)
    return float(model.intercept_[0]), model.coef_[0]

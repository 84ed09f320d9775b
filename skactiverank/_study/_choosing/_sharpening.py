"""Two models that put the top of the scorer's order right. They only choose rows.

A search labels its own top rows, so its labels hardly show what is ordinary. Both models
therefore read the unlabelled rows as faint non-events.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit, logsumexp

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._models._blend._codes import N_CODES, Kind
from skactiverank._models._blend._ensembles import Shapes, forest_log_odds, grow_forest
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._logistic import thin
from skactiverank._models._blend._sparse import extra_categories
from skactiverank._models._blend._trees import MAX_LEAVES, ORDERED, tree_matrix
from skactiverank._models._pool import LabelledRows, Pool

# These bound a round's time, whatever the pool and the labels so far.
_MOST_SHARPENED, _MOST_LABELS, _MOST_TREE_TERMS = 20_000, 3000, 200
# So many random rows stand for the unlabelled ones, and together weigh so many labels.
_N_ORDINARY, _ORDINARY_WEIGHT = 1000, 20

# Leaves of one row let a single find, or a single miss, move its neighbours.
_SHAPES: Shapes = [
    {"max_features": "sqrt"},
    {"max_features": 0.5, "splitter": "random"},
    {"max_features": 0.5, "splitter": "random"},
]
_N_TREES = 48

# Standard deviations of the weights before any label. The scorer learns its own, and
# from a few dozen labels often learns that words do not matter.
_SPREADS = {
    Kind.RANK: 0.6,
    Kind.VALUE: 0.6,
    Kind.CONTRAST_RANK: 0.4,
    Kind.GAP: 0.85,
    Kind.LEVEL: 0.85,
}
_WORD_SPREAD = 4.3


def sharpened(
    pool: Pool,
    known: LabelledRows,
    rows: Ints,
    log_odds: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Return log-odds for some rows, joining our scorer's, a forest's and a line's.

    The scorer is smooth, which suits the whole ROC curve. Its very top is often a row
    that is merely extreme, where the forest's is a row that lies among known events.
    """
    if not len(pool.features.tree_inputs):
        return log_odds
    top, rest = np.split(np.argsort(-log_odds, kind="stable"), [_MOST_SHARPENED])
    y = pool.training_labels(known.y)
    kept, shift = thin(y, _MOST_LABELS, rng)
    labelled, y = _Rows.in_training(pool, known.rows).take(kept), y[kept]
    sample = rng.choice(rows, min(rows.size, _N_ORDINARY), replace=False)
    ordinary, scored = _Rows.of(pool, sample), _Rows.of(pool, rows[top])
    others = [_by_forest(pool.features, labelled, y, ordinary, scored, rng)]
    if labelled.terms.nnz:  # on numbers alone, the line finds no more than the scorer
        others.append(_by_line(pool, labelled, y, ordinary, scored))
    result = log_odds.copy()
    votes = np.vstack([log_odds[top], np.array(others) - shift])
    # The mean probability, so that one model's doubt cannot veto a row.
    result[top] = logsumexp(log_expit(votes), 0) - logsumexp(log_expit(-votes), 0)
    if rest.size:
        result[rest] -= max(log_odds[rest[0]] - result[top].min(), 0)
    return result


@dataclass(frozen=True)
class _Rows:
    """Rows as codes, and as the words and categories that the codes leave out."""

    codes: Ints
    terms: sparse.csr_array
    """Each in units of its weight's standard deviation."""

    @classmethod
    def of(cls, pool: Pool, rows: Ints) -> Self:
        terms = None if pool.vocabulary is None else pool.terms(rows)
        return cls._scaled(pool, pool.codes(rows), terms)

    @classmethod
    def in_training(cls, pool: Pool, rows: Ints) -> Self:
        _, terms = pool.training_terms(rows) or (None, None)
        return cls._scaled(pool, pool.training_codes(rows), terms)

    @classmethod
    def _scaled(cls, pool: Pool, codes: Ints, terms: sparse.csr_array | None) -> Self:
        if terms is None or (vocabulary := pool.vocabulary) is None:
            return cls(codes, sparse.csr_array((len(codes), 0)))
        is_extra = extra_categories(vocabulary, pool.features)
        spreads = (
            _WORD_SPREAD * (vocabulary.codes < 0) + _SPREADS[Kind.LEVEL] * is_extra
        )
        # The vocabulary holds the roots of the words' TF-IDF.
        scaled = sparse.csr_array(terms.power(2).multiply(spreads))
        scaled.eliminate_zeros()
        return cls(codes, scaled)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.codes[rows], self.terms[rows])

    def with_terms(self, terms: Ints) -> Ints:
        """Return the codes, and then some of the terms as codes too."""
        sizes = self.terms[:, terms] * ((N_CODES - 1) / _WORD_SPREAD)
        return np.hstack([self.codes, sizes.astype(np.uint8).toarray()])


def _by_forest(
    features: Features,
    labelled: _Rows,
    y: Ints,
    ordinary: _Rows,
    scored: _Rows,
    rng: np.random.Generator,
) -> Floats:
    """Grow trees on the labels. A leaf that holds many ordinary rows promises less."""
    terms, n_events = np.unique(labelled.terms[y == 1].indices, return_counts=True)
    terms = terms[np.argsort(-n_events, kind="stable")[:_MOST_TREE_TERMS]]
    columns = labelled.codes.shape[1] + np.arange(terms.size)
    inputs = np.vstack(
        [features.tree_inputs, np.column_stack([columns, np.full(terms.size, ORDERED)])]
    )
    codes = labelled.with_terms(terms)
    matrix = tree_matrix(codes, inputs)
    forest, _ = grow_forest(matrix, y, inputs, _N_TREES, rng, _SHAPES)
    reached = forest.reached(np.vstack([codes, ordinary.with_terms(terms)]))
    target, weights = _with_ordinary(y, ordinary)
    for rates, leaves in zip(forest.leaves, reached, strict=True):
        events, total = (
            np.bincount(leaves, w, MAX_LEAVES) for w in (weights * target, weights)
        )
        rates[:] = events / np.maximum(total, 1) / _N_TREES
    return forest_log_odds(forest.total(scored.with_terms(terms)))


@one_blas_thread()
def _by_line(
    pool: Pool, labelled: _Rows, y: Ints, ordinary: _Rows, scored: _Rows
) -> Floats:
    """Fit a logistic model with a weight for each number, category and word."""
    from sklearn.linear_model import LogisticRegression

    features = pool.features
    spreads = np.array([_SPREADS.get(Kind(kind), 0.0) for kind in features.curve_kinds])
    spreads[np.isin(features.curve_columns, _components(pool))] = 0
    used = np.flatnonzero(spreads)
    curves, columns = (
        spreads[used, None] * features.curves[used],
        features.curve_columns[used],
    )
    codes = np.vstack([labelled.codes, ordinary.codes])
    terms = sparse.vstack([labelled.terms, ordinary.terms], format="csr")
    seen = np.unique(terms.indices)
    X = curves[np.arange(used.size), codes[:, columns]]
    X = sparse.hstack([sparse.csr_array(X), terms[:, seen]], format="csr")
    model = LogisticRegression(max_iter=1000, tol=1e-3)
    model.fit(X, *_with_ordinary(y, ordinary))
    on_curves, on_terms = np.split(model.coef_[0], [used.size])
    total = model.intercept_[0] + scored.terms[:, seen] @ on_terms
    for column in np.unique(columns):
        own = columns == column
        total += (on_curves[own] @ curves[own]).take(scored.codes[:, column])
    return np.asarray(total)


def _components(pool: Pool) -> Ints:
    """Return the coded columns that sum up a text, and so only repeat its words."""
    texts = [column.position for column in pool.schema.columns if column.kind == "text"]
    columns = np.flatnonzero(np.isin(pool.schema.sources, texts))
    return columns[columns >= len(pool.schema.columns)]


def _with_ordinary(y: Ints, ordinary: _Rows) -> tuple[Ints, Floats]:
    """Return the labels and then the ordinary rows' zeros, and the weight of each."""
    n = len(ordinary.codes)
    weights = np.append(np.ones(y.size), np.full(n, _ORDINARY_WEIGHT / _N_ORDINARY))
    return np.pad(y, (0, n)), weights

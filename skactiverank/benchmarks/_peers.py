"""The methods that a comparison runs."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

from skactiverank._base._arrays import Floats
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker, UncertaintySamplingRanker
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import as_table

OURS = "skactiverank"
OURS_AT_RANDOM = "random, our scorer"
_BADGE_CANDIDATES = 3000


class Prepare(TransformerMixin, BaseEstimator):
    """Median imputation with indicators, scaling and one-hot columns, from the pool."""

    def fit(self, X: Any, y: Any = None) -> "Prepare":
        """Learn the columns from the pool."""
        table = as_table(X)
        self.schema_ = Schema.learn(table)
        numeric = self.schema_.n_categories == 0
        impute = SimpleImputer(
            strategy="median", add_indicator=True, keep_empty_features=True
        )
        self.columns_ = make_column_transformer(
            (make_pipeline(impute, StandardScaler()), numeric),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ~numeric),
        ).fit(self.schema_.encode(table))
        return self

    def transform(self, X: Any) -> Floats:
        """Return rows as numbers."""
        return np.asarray(self.columns_.transform(self.schema_.encode(as_table(X))))


def sparse_columns(X: pd.DataFrame) -> sparse.csr_matrix:
    """Return a table as a few lines of scikit-learn would prepare it for a linear model."""
    return sparse.hstack([_encoded(X[[name]]) for name in X], format="csr")


def _encoded(column: pd.DataFrame) -> sparse.csr_matrix:
    """Return one column's words or categories, or its normal scores and its gaps."""
    if column.select_dtypes("number").empty:
        names = column.astype(object).fillna("").astype(str)
        if (text := names.iloc[:, 0]).str.count(" ").mean() > 5:
            words = TfidfVectorizer(max_features=2000, min_df=2, sublinear_tf=True)
            return sparse.csr_matrix(2 * words.fit_transform(text))
        return sparse.csr_matrix(
            OneHotEncoder(max_categories=200).fit_transform(names) / 2
        )
    normal: Floats = QuantileTransformer(
        n_quantiles=100, output_distribution="normal", random_state=0
    ).fit_transform(column.astype(float))
    return sparse.csr_matrix(
        np.c_[np.nan_to_num(normal).clip(-3, 3) / 2, np.isnan(normal)]
    )


def all_methods() -> dict[str, Any]:
    """Return ours first, then every peer of the project's benchmark."""
    forest = RandomForestClassifier(100, min_samples_leaf=2)
    boosting = HistGradientBoostingClassifier(learning_rate=0.05, max_depth=4)
    peers = {
        "random, forest": PassiveRanker(forest),
        "modAL, forest": UncertaintySamplingRanker(forest),
        "modAL, boosting": UncertaintySamplingRanker(boosting),
        "Badge, forest": UncertaintySamplingRanker(forest, query_strategy=_badge),
    }
    return {
        OURS: ActiveBipartiteRanker(),
        OURS_AT_RANDOM: PassiveRanker(),
        **{name: make_pipeline(Prepare(), ranker) for name, ranker in peers.items()},
    }


def untuned_blend(seed: int) -> VotingClassifier:
    """Return the mean probability of three scikit-learn models at their defaults."""
    members = [
        ("logistic", LogisticRegression(max_iter=1000)),
        ("forest", RandomForestClassifier(random_state=seed)),
        ("boosting", HistGradientBoostingClassifier(random_state=seed)),
    ]
    return VotingClassifier(members, voting="soft")


def usual_methods() -> dict[str, Any]:
    """Return ours, its random twin and the two peers that users would try first."""
    names = [OURS, OURS_AT_RANDOM, "random, forest"]
    if find_spec("modAL"):
        names.append("modAL, boosting")
    methods = all_methods()
    return {name: methods[name] for name in names}


def _badge(classifier: Any, X: Floats, n_instances: int) -> Any:
    """Call scikit-activeml's Badge on the first rows of X, which arrives shuffled."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge

    X = X[: max(_BADGE_CANDIDATES, n_instances)]
    return Badge(random_state=len(X)).query(
        X,
        np.full(len(X), np.nan),
        SklearnClassifier(classifier, classes=[0, 1]),
        fit_clf=False,
        batch_size=n_instances,
    )

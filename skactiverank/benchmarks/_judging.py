"""Two given scores, judged by `evaluate` and by a random sample of as many labels."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactiverank._arrays import Ints

_TRAINING_ROWS, _POOL_ROWS = 1500, 10_000


def two_scores(path: Path, seed: int) -> tuple[pd.DataFrame, Ints]:
    """Fit both models on some rows, and return their scores and the labels of others."""
    table = pd.read_csv(path)
    y = table.pop("label").to_numpy()
    X = pd.get_dummies(table).to_numpy(dtype=float)
    train, rest = train_test_split(
        np.arange(y.size), train_size=_TRAINING_ROWS, stratify=y, random_state=seed
    )
    pool = rest[:_POOL_ROWS]
    models = {
        "logistic": make_pipeline(
            SimpleImputer(strategy="median"),
            StandardScaler(),
            LogisticRegression(max_iter=1000),
        ),
        "trees": HistGradientBoostingClassifier(random_state=seed),
    }
    scores = {
        name: model.fit(X[train], y[train]).decision_function(X[pool])
        for name, model in models.items()
    }
    return pd.DataFrame(scores), y[pool]

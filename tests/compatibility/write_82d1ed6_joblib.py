"""Write pipelines with joblib. Run it with commit 82d1ed6 installed, given the file."""

import sys
import tempfile

import joblib
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactiverank import ActiveBipartiteRanker, Scorecard, evaluate, load
from skactiverank.partitions import UniformGrid
from skactiverank.policies import ActiveRank


class House(ActiveBipartiteRanker):
    """A user's subclass."""


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = (X[:, 0] > rng.logistic(size=300)).astype(int)
    last_steps = [
        Scorecard(),
        ActiveBipartiteRanker(
            UniformGrid(2), policy=ActiveRank(), budget=100, random_state=0
        ),
        House(estimator=Scorecard(), budget=100, holdout=40, random_state=0),
    ]
    pipelines = [make_pipeline(StandardScaler(), last).fit(X, y) for last in last_steps]
    chances = [pipeline.predict_proba(X[:20]) for pipeline in pipelines]
    with tempfile.TemporaryDirectory() as folder:
        pipelines[1][-1].save(f"{folder}/model")
        loaded = load(f"{folder}/model")
    evaluation = evaluate(
        {"a": X[:, 0], "b": X[:, 1]}, oracle=y.take, budget=80, random_state=0
    )
    stored = {"pipelines": pipelines, "X": X[:20], "chances": chances, "loaded": loaded}
    stored |= {"evaluation": evaluation, "evaluation in words": str(evaluation)}
    joblib.dump(stored, sys.argv[1], compress=3)

"""One column of raw text: spam among SMS messages, with 300 labels."""

from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank.benchmarks._public_tables import path_of, split
from skactiverank.benchmarks._running import Options


def run(options: Options) -> None:
    """Print each method's test AUC over five splits."""
    path = path_of(options, "sms_spam")
    jobs = [(path, seed) for seed in options.each(range(5))]
    runs = pd.DataFrame(options.run(_one_split, jobs))
    print(f"Test AUC\n{runs.agg(['mean', 'min', 'max']).T.round(4).to_string()}")


@threadpool_limits.wrap(1)
def _one_split(path: Path, seed: int) -> dict[str, float]:
    data = split(path, seed)
    words = TfidfVectorizer().fit(data.pool["text"])
    raw = data.pool, data.test
    prepared = tuple(words.transform(part["text"]) for part in raw)
    methods = {
        "raw text": (ActiveBipartiteRanker, raw),
        "raw text, random labels": (PassiveRanker, raw),
        "the user's own TF-IDF": (ActiveBipartiteRanker, prepared),
    }
    return {
        name: roc_auc_score(
            data.y_test,
            kind(budget=300, random_state=seed)
            .fit(pool, data.y)
            .decision_function(test),
        )
        for name, (kind, (pool, test)) in methods.items()
    }

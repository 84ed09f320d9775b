"""Tables with free text and many categories: bird strikes, and spam among messages."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Floats, Ints
from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank.benchmarks._honesty import Run, honesty, own_figures, tested
from skactiverank.benchmarks._peers import OURS, OURS_AT_RANDOM, sparse_columns
from skactiverank.benchmarks._public_tables import Split, split, split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table

_BUDGETS, _N_SEEDS, _N_APPENDS = (300, 1000), 5, 14


def run(options: Options) -> None:
    """Print each method's test AUC, and that of a pool that came in many parts."""
    budgets = (60,) if options.quick else _BUDGETS
    jobs = split_jobs(options, ["sms_spam", "bird_strikes"], _N_SEEDS)
    runs = pd.concat(options.run(_one_split, [(*job, budgets) for job in jobs]))
    show_table(
        "Test AUC", runs.pivot_table("auc", "method", ["table", "budget"], sort=False)
    )
    judged = honesty(runs[runs["method"] == OURS]).drop(columns=["method", "error"])
    show_table("Our interval", judged.groupby(["table", "budget"]).mean())


@threadpool_limits.wrap(1)
@quietly()
def _one_split(
    name: str, path: Path, seed: int, budgets: tuple[int, ...]
) -> pd.DataFrame:
    data, runs = split(path, seed), []
    inputs = sparse_columns(pd.concat([data.pool, data.test]))

    def judged(method: str, scores: Floats) -> Run:
        return {"method": method, "budget": budget, **tested(data.y_test, scores)}

    for budget in budgets:
        ours, passive = (
            kind(budget=budget, random_state=seed).fit(data.pool, data.y)
            for kind in (ActiveBipartiteRanker, PassiveRanker)
        )
        rows = passive.labels_.index.to_numpy()
        line = LogisticRegression(C=3, max_iter=1000).fit(inputs[rows], data.y[rows])
        runs += [
            judged(OURS, ours.decision_function(data.test))
            | own_figures(ours.estimate_),
            judged(OURS_AT_RANDOM, passive.decision_function(data.test)),
            judged(
                "random, sparse logistic", line.decision_function(inputs[data.y.size :])
            ),
        ]
        if budget == budgets[0]:
            runs += [
                judged(method, _told(data, rows, n_parts, seed))
                for method, n_parts in [
                    ("told, at once", 1),
                    ("told, appended", 1 + _N_APPENDS),
                ]
            ]
    return pd.DataFrame(runs).assign(table=name)


def _told(data: Split, rows: Ints, n_parts: int, seed: int) -> Floats:
    """Build a campaign's pool in some parts, tell it some labels, and score the test."""
    first, *later = np.array_split(np.arange(data.y.size), n_parts)
    ranker = ActiveBipartiteRanker(budget=rows.size, random_state=seed)
    with TemporaryDirectory() as folder:
        path = Path(folder, "pool.campaign")
        campaign = Campaign.create(path, data.pool.iloc[first], ranker=ranker)
        for part in later:
            campaign.append(data.pool.iloc[part])
        campaign.tell(pd.Series(data.y[rows], rows), unasked=True)
        return campaign.ranker().decision_function(data.test)

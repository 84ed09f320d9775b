"""A search's figures before and after half of the events it missed are told unasked."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Ints
from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._public_tables import TO_REVIEW, split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table

_N_SEEDS, _N_LABELS = 5, 100
_N_OTHERS, _MOST_EVENTS = 3800, 200


def run(options: Options) -> None:
    """Print the events left, and how often each interval held the truth."""
    jobs = [(path, seed) for _, path, seed in split_jobs(options, TO_REVIEW, _N_SEEDS)]
    runs = pd.concat(options.run(_one_search, jobs))
    show_table(
        f"Means of {len(jobs)} searches", runs.groupby(level=0, sort=False).mean().T
    )


@threadpool_limits.wrap(1)
@quietly()
def _one_search(path: Path, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = pd.read_csv(path).sample(frac=1, random_state=seed)
    most = np.where(table["label"], _MOST_EVENTS, _N_OTHERS)
    X = table[table.groupby("label").cumcount() < most].sample(
        frac=1, random_state=seed
    )
    y = X.pop("label").to_numpy()
    X = X.reset_index(drop=True)
    ranker = ActiveBipartiteRanker(goal="find", budget=_N_LABELS, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.create(Path(folder, "search.db"), X, ranker=ranker)
        known = _reviewed(campaign, y)
        stages = {"before": _checked(campaign.ranker(), X, y, known)}
        missed = rng.permutation(np.setdiff1d(np.flatnonzero(y), known))
        told = missed[: missed.size // 2]
        campaign.tell(dict.fromkeys(told.tolist(), 1), unasked=True)
        known = np.append(known, told)
        stages["told"] = _checked(campaign.ranker(), X, y, known)
        campaign.extend(2 * _N_LABELS)
        known = np.append(known, _reviewed(campaign, y))
        stages["200 labels later"] = _checked(campaign.ranker(), X, y, known)
    return pd.DataFrame.from_dict(stages, orient="index")


def _reviewed(campaign: Campaign, y: Ints) -> Ints:
    """Spend the budget, and return the rows that it went on."""
    asked: list[int] = []
    while rows := campaign.ask().index.tolist():
        campaign.tell({row: y[row] for row in rows})
        asked += rows
    return np.array(asked)


def _checked(
    ranker: ActiveBipartiteRanker, X: pd.DataFrame, y: Ints, known: Ints
) -> dict[str, float]:
    estimate, chances = ranker.estimate_, ranker.predict_proba(X)[:, 1]
    if estimate.reason is not None:
        return {"has an estimate": 0.0}
    (low, high), n_found = estimate.events_left_interval, y[known].sum()
    return {
        "has an estimate": 1.0,
        "events left": y.sum() - n_found,
        "estimate": estimate.events_left,
        "low": low,
        "high": high,
        "coverage": float(low <= y.sum() - n_found <= high),
        "events in all": y.sum(),
        "sum of probabilities": chances.sum(),
        "sum within the interval": float(low <= chances.sum() - n_found <= high),
    }

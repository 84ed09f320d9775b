"""The `demo` command: a whole campaign on simulated loans."""

from itertools import count
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import Plan, Sheet, create_campaign
from skactiverank._cli._rank import rank
from skactiverank._cli._results import report
from skactiverank._cli._terminal import say
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._progress import progress_bar
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._write import write_table
from skactiverank.datasets import make_credit

_N_POOL, _N_TEST, _BUDGET = 10_000, 5_000, 1_000
_FILES = ("loans.csv", "loans.campaign", "ranking.csv", "report.html")
_CUT_COLUMNS = [
    "share_above",
    "threshold",
    "precision",
    "recall",
    "recall_low",
    "recall_high",
]
_SEGMENT_RATES = {
    "prime": 0.02,
    "near prime": 0.08,
    "subprime": 0.2,
    "in arrears": 0.45,
}


def demo(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder to write to. Default: a new one."),
    ] = None,
) -> None:
    """Run the whole job on a built-in, simulated credit portfolio.

    Example: skactiverank demo --out demo
    """
    names = (f"skactiverank-demo{f'-{n}' if n > 1 else ''}" for n in count(1))
    folder = out or next(Path(name) for name in names if not Path(name).exists())
    paths = table_path, campaign_path, ranking_path, report_path = [
        folder / n for n in _FILES
    ]
    for path in filter(Path.exists, paths):
        raise FileError(f"{path} already exists. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)

    X, y = make_credit(_N_POOL + _N_TEST, random_state=0)
    pool = X[:_N_POOL]
    outcomes = y.set_axis([f"L{number:05}" for number in y.index])
    loans = pool.set_axis(outcomes.index[:_N_POOL]).reset_index(names="loan")
    write_table(loans, table_path)
    say(
        f"Ranking {_N_POOL:,} simulated loans by risk, buying only {_BUDGET:,} outcomes."
    )

    ranker = ActiveBipartiteRanker(budget=_BUDGET, random_state=0)
    sheet = Sheet("loan", list(pool), loans[[]])
    plan = Plan(pool, sample_ids=loans["loan"], ranker=ranker, sheet=sheet)
    with made_from(table_path):
        campaign = create_campaign(campaign_path, plan)
    with progress_bar(True, _BUDGET, "labels") as show:
        n_labels = 0
        while len(rows := campaign.ask()):
            n_labels += campaign.tell(outcomes[rows.index])
            show(n_labels, "")

    say(f"\n{campaign.status()}\n")
    fitted = campaign.ranker()
    auc = fitted.score(X[_N_POOL:], y[_N_POOL:])
    say(f"As a check, the AUC on {_N_TEST:,} other simulated loans is {auc:.3f}.\n")
    history = fitted.history_[["n_labels", "auc", "auc_low", "auc_high"]].dropna()
    curve = history[::-2][::-1]
    say(f"Learning curve:\n{curve.round(3).to_string(index=False)}\n")
    grades, cuts = fitted.grades(), fitted.cutoffs([0.05, 0.1, 0.2])
    say(f"Grades:\n{_percents(grades)}\n\nCut-offs:\n{_percents(cuts[_CUT_COLUMNS])}\n")
    _certify_segments()
    rank(campaign_path, ranking_path)
    report(campaign_path, report_path, title="Simulated credit portfolio")
    say(
        "With the extra `serve`, see it, extend it and label in the browser:\n"
        f"  skactiverank serve {campaign_path}"
    )
    say(f"To try it yourself: skactiverank init my.campaign {table_path} --id loan")


def _certify_segments() -> None:
    """Show the proven guarantee, on a table with few enough cells to afford it."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"segment": rng.choice(list(_SEGMENT_RATES), 40_000)})
    y = rng.random(len(X)) < X["segment"].map(_SEGMENT_RATES)
    ranker = ActiveBipartiteRanker("segments", budget=None, random_state=0).fit(X, y)
    say(
        f"With few cells, their order can be proven. For {len(X):,} other simulated loans "
        f"in\n{len(_SEGMENT_RATES)} segments, it bought labels until the proof was done:"
    )
    cells = ranker.cells_[["description", "n_labels", "event_rate"]]
    say(f"{_percents(cells)}\n{ranker.certificate_}\n")


def _percents(table: pd.DataFrame) -> str:
    short = table.rename(columns=lambda name: name.replace("probability_", ""))
    return str(short.to_string(index=False, float_format="{:.1%}".format))

"""Starting a campaign that judges some of its table's columns."""

from dataclasses import replace
from typing import Any

from skactiverank._arrays import Ints
from skactiverank._estimators import ActiveBipartiteRanker, settings_of
from skactiverank._sampling._judge import start_judging
from skactiverank._sampling._score_columns import score_positions
from skactiverank._study import Settings, Study
from skactiverank._table import Table
from skactiverank.oracles._classes import Classes

_USED = ("budget", "n_rounds", "batch_size", "classes", "pos_label", "random_state")
_HARMLESS = ("n_jobs", "verbose")


def start_evaluation(
    settings: Settings,
    table: Table,
    sample_ids: Any,
    owned: Ints,
    classes: Classes,
    groups: Any,
    prices: Any,
    earlier: Any,
    columns: Any,
) -> tuple[Study, Settings]:
    """Do as `start_study`, for a study of the scores in `columns`."""
    usual = vars(settings_of(ActiveBipartiteRanker(), settings.random_state))
    unused = [
        name
        for name, value in vars(settings).items()
        if name not in (*_USED, *_HARMLESS) and value != usual[name]
    ]
    extras = {"costs": prices, "earlier": earlier}
    unused += [name for name, value in extras.items() if value is not None]
    if unused:
        raise ValueError(
            f"A campaign that judges scores cannot use {', '.join(unused)}. Of the "
            f"ranker's settings it takes {', '.join(_USED)}."
        )
    study = start_judging(
        table,
        score_positions(table, columns),
        sample_ids,
        groups,
        owned,
        classes,
        settings.limits,
        settings.random_state,
    )
    return study, replace(settings, goal="evaluate")

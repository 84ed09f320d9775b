"""What `rank` says beside the scores: each row's reasons, and the columns that moved."""

from datetime import datetime
from typing import Any

import pandas as pd

from skactiverank._arrays import Floats
from skactiverank._cli._terminal import one_line, say
from skactiverank._ranking import Ranking
from skactiverank._table import Table
from skactiverank._table._vectors import is_sequence

_LONGEST_VALUE, _MOST_LISTED = 60, 15


def reason_columns(ranking: Ranking, rows: Table, top: int) -> pd.DataFrame:
    """Return `reason_1` and so on, as text such as "income = 1200 (+0.42)".

    A column that lowers the risk is no reason to decline, and leaves a blank.
    """
    reasons = ranking.explain(rows, top)
    lines = zip(*(reasons[c] for c in ("column", "value", "contribution")), strict=True)
    reasons["text"] = [
        f"{column}{_holding(value)} ({size:+.2f})" for column, value, size in lines
    ]
    texts = reasons.pivot(index="row", columns="reason", values="text")
    numbers = range(1, min(top, rows.n_columns) + 1)
    return texts.reindex(index=range(rows.n_rows), columns=numbers).add_prefix(
        "reason_"
    )


def say_what_moved(ranking: Ranking, rows: Table, log_odds: Floats) -> None:
    """Print the lines of the stability table that call for a look."""
    if ranking.reference is None:
        return
    try:
        table = ranking.stability([ranking.tally(rows, log_odds)])
    except ValueError as error:  # of a column that the scores do not need
        say(f"The table could not be compared with the pool: {error}")
        return
    has_moved = table["verdict"].isin(["shifting", "moved"])
    if has_moved.any():
        _list_moved(table[has_moved])
    elif (table["verdict"] == "stable").all():
        say("No column has moved from the pool.")
    else:
        say("No column has clearly moved from the pool, but the rows are few.")
    # A mistyped category or two move no index, but they do change those rows' scores.
    unseen = (table.loc[~has_moved, "unseen"] * rows.n_rows).round()
    unseen = unseen[unseen > 0]
    if counts := [
        f"{n:,.0f} in {name!r}" for name, n in unseen.nlargest(_MOST_LISTED).items()
    ]:
        say(f"Rows with a category that the model does not know: {', '.join(counts)}.")


def _list_moved(moved: pd.DataFrame) -> None:
    say("Moved from the pool:")
    listed = moved.nlargest(_MOST_LISTED, "psi")
    width = min(max(map(len, listed.index)), 40)
    for line in listed.itertuples():
        notes = [f"PSI {line.psi:.2f}, {line.verdict}"]
        if abs(line.missing - line.missing_in_pool) >= 0.05:
            notes.append(
                f"{line.missing:.0%} missing, against {line.missing_in_pool:.0%}"
            )
        if line.unseen >= 0.01:
            notes.append(f"{line.unseen:.0%} unseen values")
        say(f"  {one_line(line.Index):<{width}}  {'; '.join(notes)}")
    if len(moved) > _MOST_LISTED:
        say(f"  and {len(moved) - _MOST_LISTED:,} more")


def _holding(value: Any) -> str:
    if is_sequence(value):
        return ""
    if pd.isna(value) is True:
        return " is missing"
    if isinstance(value, float):
        return f" = {value:.10g}"
    text = " ".join(str(value).split())
    if isinstance(value, datetime):
        text = text.removesuffix(" 00:00:00")
    return f" = {text[:_LONGEST_VALUE]}{'…' * (len(text) > _LONGEST_VALUE)}"

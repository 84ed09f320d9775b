"""`init --scorecard`, and the directions of its columns."""

from typing import Annotated

import pandas as pd
from typer import Option

from skactiverank._files import FileError, find_column
from skactiverank._scorecard import Scorecard

UseScorecard = Annotated[
    bool | None,
    Option(
        "--scorecard/--no-scorecard",
        help="Score with a table of points. Default: no, or as in --from.",
        show_default=False,
    ),
]
Increasing = Annotated[
    list[str] | None,
    Option(
        metavar="COL", help="A scorecard whose risk never falls as this column rises."
    ),
]
Decreasing = Annotated[
    list[str] | None,
    Option(
        metavar="COL", help="A scorecard whose risk never rises as this column rises."
    ),
]


def scorecard_for(
    scored: pd.DataFrame,
    wanted: bool | None,
    increasing: list[str] | None,
    decreasing: list[str] | None,
    before: object,
) -> Scorecard | None:
    """Return the scorecard that the flags ask for; with none, the scorer used `before`."""
    if not (increasing or decreasing):
        if wanted is not False and isinstance(before, Scorecard):
            return before
        return Scorecard() if wanted else None
    if wanted is False:
        raise FileError(
            "--increasing and --decreasing need a scorecard: leave out --no-scorecard."
        )
    rising, falling = (
        [find_column(scored, name) for name in names or ()]
        for names in (increasing, decreasing)
    )
    for name in set(rising) & set(falling):
        raise FileError(
            f"Column {name!r} is both --increasing and --decreasing. Choose one."
        )
    return Scorecard(dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1))

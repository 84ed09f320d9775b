"""`init --evaluate`: a campaign that judges some columns of its table."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._cli._source import refuse_outcomes_as_features
from skactiverank._files import FileError, LoadedTable, find_column

Evaluate = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="Judge this score as given, and train nothing; higher means more likely an "
        "event. Repeat it to compare scores on the same labels.",
    ),
]


def refuse_beside_evaluate(given: dict[str, Any]) -> None:
    """Refuse the flags that do not apply. None and False mean not given."""
    flags = [
        k for k, value in given.items() if value is not None and value is not False
    ]
    if "--from" in flags:
        raise FileError(
            "--from cannot be used with --evaluate: a score may have been trained on those "
            "labels. To use them, write them out with `labels`, join them to the table "
            "and name their column with --label."
        )
    if flags:
        raise FileError(
            f"{', '.join(flags)} cannot be used with --evaluate, which only judges the "
            "given scores, within a budget of labels."
        )


def judged_columns(table: LoadedTable, names: list[str], kept: list[str]) -> list[str]:
    """Find the scores among the `kept` columns, and name the line of any bad value."""
    frame = table.frame
    columns = [find_column(frame, name) for name in names]
    # What `rank` wrote is a fair thing to judge, but a column of outcomes is not to show.
    refuse_outcomes_as_features(frame[[]], kept, Path(table.path))
    for column in columns:
        if column not in kept:
            raise FileError(
                f"Column {column!r} cannot be judged, since it is dropped or holds the "
                "ids, labels or groups."
            )
        values = frame[column]
        for row in np.flatnonzero(pd.to_numeric(values, errors="coerce").isna())[:1]:
            value = values.iloc[row]
            held = (
                "no score" if pd.isna(value) else f"{value!r}, which is not a number,"
            )
            raise FileError(
                f"{table.path}, line {table.lines[row]} has {held} in column {column!r}. "
                "Every row needs a number for each score, higher meaning riskier. Fill it "
                "in, or remove the row."
            )
    return columns

"""The `compare` command."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import feature_columns, labels_in, read_with_ids
from skactiverank._cli._sheets import check_output
from skactiverank._cli._terminal import say, say_json
from skactiverank._tables._files._options import DETECT, ReadOptions, find_column
from skactiverank.benchmarks import compare as compare_methods


@shared.reads_table
def compare(
    table: shared.TableFile,
    label: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    positive: shared.Positive = None,
    budget: Annotated[
        int, Option(min=4, help="The most labels; a half and a quarter are tried too.")
    ] = 1000,
    drop: shared.Drop = None,
    seeds: Annotated[int, Option(min=1, help="The number of splits to average.")] = 5,
    jobs: Annotated[int, Option(help="Parallel runs; -1 uses every core.")] = -1,
    plot: Annotated[
        Path | None, Option(help="Save the learning curves to this image.")
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    options: ReadOptions = DETECT,
) -> None:
    """See how many labels this saves, on a table that is already labelled.

    Example: skactiverank compare history.csv --label defaulted --positive yes
    """
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.6, 4.4), layout="constrained")
    if plot is not None:
        check_output(plot, overwrite, suffixes=(".png", ".svg", ".pdf"))
    loaded, id_column = read_with_ids(table, options, None, drop)
    say(loaded.describe(), error=as_json)
    column = find_column(loaded.frame, label)
    labels = labels_in(loaded, column, positive, None)
    assert labels.values is not None
    known = pd.notna(labels.values)
    if not known.all():
        say(f"{(~known).sum():,} rows have no label and are left out.", error=True)
    X = loaded.frame.loc[known, feature_columns(loaded.frame, drop, id_column, column)]
    y = np.asarray(labels.values[known] == labels.event, dtype=int)
    result = compare_methods(
        X, y, budgets=[budget // 4, budget // 2, budget], n_seeds=seeds, n_jobs=jobs
    )
    if as_json:
        say_json(
            {
                "event": labels.event,
                "seeds": seeds,
                "results": result.summary().to_dict("records"),
            }
        )
    else:
        say(
            f"\nAUC on the 30% of rows kept for testing, over {seeds} splits:\n{result!r}"
        )
        say(
            "\ndifference: against skactiverank. labels_saved: how many fewer labels it"
        )
        say("needs for the same AUC; NaN where that is beyond the budgets tried.")
    if plot is not None:
        result.plot(figure.subplots())
        figure.savefig(plot)
        say(f"Saved the learning curves to {plot}.", error=as_json)

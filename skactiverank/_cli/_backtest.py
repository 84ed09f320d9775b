"""The `backtest` command."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype
from scipy.special import expit
from typer import BadParameter, Option

from skactiverank._base._arrays import Bools
from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import Campaign, CampaignView
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import Labels, labels_in, pool_as_model, read_like
from skactiverank._cli._rank import CampaignOrModel, model_as_pool, ranker_so_far
from skactiverank._cli._sheets import check_output
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._models._model_file import read_model
from skactiverank._rankers import _backtest
from skactiverank._rankers._backtest_result import Backtest, notices
from skactiverank._rankers._loaded import ranker_from
from skactiverank._rankers._predictor import (
    Predictor,
    checked_table,
    event_of,
    ranking_of,
)
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import (
    DETECT,
    ReadOptions,
    find_column,
    folded,
    matches,
)
from skactiverank._tables._files._read import LoadedTable
from skactiverank.oracles._classes import plain


@shared.reads_table
def backtest(
    model: CampaignOrModel,
    table: shared.TableFile,
    label: Annotated[
        str, Option(metavar="COL", help="The outcomes; blank where there is none.")
    ],
    positive: Annotated[
        str | None,
        Option(metavar="V", help="The label of the event. Default: the model's."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Repeat the tests for each segment.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="P", help="Add the share of rows approved below this probability."
        ),
    ] = None,
    edges: Annotated[
        str | None,
        Option(metavar="P,P,...", help="Where grades start, such as 0.02,0.05,0.2."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write an HTML report to this file.")
    ] = None,
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    options: ReadOptions = DETECT,
) -> None:
    """Test a model's probabilities on matured outcomes that it was not trained on.

    Keep refused applicants in the table with a blank outcome: approval rates count them.

    Example: skactiverank backtest loans.model 2026.csv --label defaulted --by region
    """
    cuts = None if edges is None else _numbers(edges)
    if out is not None:
        check_output(out, overwrite, suffixes=(".html", ".htm"))
    if shared.holds_model(model):
        view, saved = None, read_model(model)
        ranker: Predictor = ranker_from(saved)
        pool, conventions, exact = model_as_pool(saved, options)
    else:
        view = CampaignView(Campaign.open(model))
        ranker = ranker_so_far(view)
        pool, conventions, exact = pool_as_model(view, options)
    if matches(list(pool), label):
        raise FileError(
            f"The model scores on {label!r}, so that cannot be the outcome."
        )
    # Segments keep their spelling, unless the scores need the column as it was in the pool.
    if by is not None and not matches([*pool, label], by):
        exact.append(by)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        loaded, X = read_like(pool, conventions, exact, table, options)
    labels = _outcomes(loaded, find_column(loaded.frame, label), positive, ranker)
    assert labels.values is not None
    _refuse_repeats(loaded, exact[0], pd.notna(labels.values))
    segments = None if by is None else _segments(loaded.frame, by)
    with working("Testing"):
        p = expit(ranking_of(ranker).log_odds(checked_table(ranker, X)))
        result = _backtest.backtest(
            p, labels.values, cuts, segments, threshold, pos_label=labels.event
        )
    if view is not None:
        result = replace(
            result, doubts=_trained_on(view, loaded.frame, X, labels.values)
        )
    if as_json:
        say_json(_as_plain(result))
    else:
        say(f"\n{result!r}")
    if out is not None:
        from skactiverank.report import write_backtest_report

        title = title or f"Back-test: {model.name} on {table.name}"
        with working("Writing the report"), made_from(model, table):
            write_backtest_report(result, out, title=title, overwrite=overwrite)
        say(f"Wrote {out}.", error=as_json)


def _numbers(edges: str) -> list[float]:
    try:
        return [float(edge) for edge in edges.split(",")]
    except ValueError:
        raise BadParameter(
            "Give probabilities with commas between, such as 0.02,0.05,0.2.",
            param_hint="--edges",
        ) from None


def _outcomes(
    loaded: LoadedTable, column: str, positive: str | None, ranker: Predictor
) -> Labels:
    """Read the outcomes, by default as the model's own two labels."""
    if positive is not None:
        return labels_in(loaded, column, positive, None)
    event = plain(event_of(ranker))
    (other,) = (plain(label) for label in ranker.classes_ if label != event)
    return labels_in(loaded, column, str(event), str(other))


def _refuse_repeats(loaded: LoadedTable, id_column: str, is_tested: Bools) -> None:
    for name in matches(list(loaded.frame), id_column)[:1]:
        ids = loaded.frame[name].where(is_tested)
        if (is_repeat := (ids.duplicated() & ids.notna()).to_numpy()).any():
            raise FileError(
                f"Line {loaded.lines[is_repeat.argmax()]} repeats the id "
                f"{plain(ids[is_repeat].iloc[0])!r}. The tests take each row for a "
                "separate case, so keep one row for each id."
            )


def _segments(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a column, with each name in the commonest of its spellings."""
    segments = frame[find_column(frame, name)]
    if is_string_dtype(segments.dropna()):
        rarest_first = segments.value_counts().index[::-1]
        usual = {folded(text): text for text in rarest_first}
        segments = segments.map(folded, na_action="ignore").map(usual)
    if (n := segments.nunique()) > _backtest.MOST_SEGMENTS:
        raise FileError(
            f"Column {name!r} has {n:,} different values, and --by compares at most "
            f"{_backtest.MOST_SEGMENTS}. Add a column that joins them into a few."
        )
    return segments


def _trained_on(
    view: CampaignView, frame: pd.DataFrame, X: pd.DataFrame, outcomes: np.ndarray
) -> tuple[str, ...]:
    """Say if tested rows are labelled rows of the campaign, in id and in values."""
    names = matches(list(frame), view.sheet.id_column)
    ids = pd.Index(frame[names[0]]) if names else frame.index
    n = int(((view.match(X, ids).labels != NO_LABEL) & pd.notna(outcomes)).sum())
    doubt = (
        f"The campaign was trained on {counted(n, 'row')} of those tested, which flatters "
        "the figures. Take them out of the table."
    )
    return (doubt,) if n else ()


def _as_plain(result: Backtest) -> dict[str, Any]:
    def records(table: pd.DataFrame | None) -> Any:
        return (
            None
            if table is None
            else table.rename(str).reset_index().to_dict("records")
        )

    return {
        "event": result.pos_label,
        "threshold": result.threshold,
        "overall": result.overall,
        "grades": result.grades.to_dict("records"),
        "segments": records(result.segments),
        "segment_grades": records(result.segment_grades),
        "notices": notices(result),
    }

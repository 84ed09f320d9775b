"""Writing the reports on a ranker and on given scores, with every value escaped."""

import math
import os
import platform
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_flag
from skactiverank._base._printing import shortened
from skactiverank._base._safe_writes import written_whole
from skactiverank._quality._estimate import amount, has_useful_middle
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._evaluation import (
    Evaluation,
    caveats,
    first_estimate,
    in_words,
)
from skactiverank._rankers._predictor import checked_table, ranking_of
from skactiverank._tables._files._errors import counted
from skactiverank.plots._display import check_ranker
from skactiverank.report._figures import MOST_CURVES, draw_figures, draw_score_figures
from skactiverank.report._summary import LOG_COLUMNS, audit_trail, summarise

_NOTHING = "–"
_LONGEST_TEXT = 200
_PACKAGES = ["skactiverank", "scikit-learn", "numpy", "scipy", "pandas"]
_ROUNDING: dict[str, Callable[[float], int]] = {
    "nearest": round,
    "down": math.floor,
    "up": math.ceil,
}


def write_report(
    ranker: ActiveBipartiteRanker,
    X: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    log: pd.DataFrame | None = None,
    overwrite: bool = False,
    edges: ArrayLike | None = None,
    daily: pd.DataFrame | None = None,
) -> Path:
    """Write a validation report as one HTML file that needs no network or JavaScript.

    It holds the estimates for all rows with their intervals, the learning curve, grades,
    a test of the probabilities, cut-offs, the points or each column's effect, sample
    reasons, any certificate, the settings and the audit trail.

    Parameters
    ----------
    ranker : ActiveBipartiteRanker
        A fitted ranker. One from an unfinished campaign gives an interim report.
    X : table of shape (n_rows, n_columns)
        The pool that it was fitted on. If rows have retired, that is `Campaign.rows()`.
    path : str or path-like
        The file to write, in a folder that exists.
    title : str, optional
        The heading. By default, "Ranking report".
    log : pandas.DataFrame, optional
        A campaign's events, with the columns `time`, `action`, `id`, `label` and
        `note`. They are listed in the audit trail.
    overwrite : bool, default=False
        Whether to replace a file at `path`.
    edges : array-like, optional
        Your master scale, as for `ActiveBipartiteRanker.grades`.
    daily : pandas.DataFrame, optional
        From `Campaign.daily`, for a section on the work by day.

    Returns
    -------
    pathlib.Path
        The file.

    Raises
    ------
    FileExistsError
        If `path` exists and `overwrite` is False.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.report import write_report
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> X = X[["purpose", "housing"]]
    >>> ranker = ActiveBipartiteRanker("segments", budget=300, random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(ranker, X, pathlib.Path(folder, "loans.html")).name
    'loans.html'
    """
    check_ranker(ranker)
    path = checked_target(path, overwrite, log)
    table = checked_table(ranker, X)
    if table.n_rows != (n_pool := ranking_of(ranker).n_pool_rows):
        raise ValueError(
            f"X must be the pool that the ranker was fitted on, which had {n_pool:,} "
            f"rows; got {table.n_rows:,}."
        )
    summary = summarise(ranker, table, log, edges, daily)
    shown = {
        "title": title or "Ranking report",
        "figures": draw_figures(ranker, summary, daily),
        "day_name": daily is not None and daily.index.name,
    }
    return write_page("report.html.jinja", path, overwrite, **vars(summary), **shown)


def write_evaluation_report(
    evaluation: Evaluation,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    log: pd.DataFrame | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a report on given scores as one HTML file that needs no network.

    It holds each score's estimates, the paired differences, the ROC curves, the method
    and the audit trail.

    Parameters
    ----------
    evaluation : Evaluation
        From `evaluate` or `Campaign.evaluation`. One from an unfinished campaign gives
        an interim report.
    path : str or path-like
        The file to write, in a folder that exists.
    title : str, optional
        The heading. By default, "Score evaluation".
    log : pandas.DataFrame, optional
        A campaign's log, to list in the audit trail.
    overwrite : bool, default=False
        Whether to replace a file at `path`.

    Returns
    -------
    pathlib.Path
        The file.

    Raises
    ------
    FileExistsError
        If `path` exists and `overwrite` is False.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank import datasets, evaluate
    >>> from skactiverank.report import write_evaluation_report
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> result = evaluate(X["utilisation"], y, budget=300, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_evaluation_report(result, pathlib.Path(folder, "scores.html")).name
    'scores.html'
    """
    if not isinstance(evaluation, Evaluation):
        raise TypeError(
            "evaluation must come from evaluate or Campaign.evaluation; got "
            f"{type(evaluation).__name__}. For a ranker, use write_report."
        )
    path = checked_target(path, overwrite, log)
    first, queries = first_estimate(evaluation), evaluation.queries
    is_judged = first.reason is None
    scores = evaluation.scores.iloc[:, :MOST_CURVES].astype(object).to_numpy()
    queries = queries.assign(phase="train", scores=scores.tolist())
    return write_page(
        "evaluation.html.jinja",
        path,
        overwrite,
        title=title or "Score evaluation",
        result=evaluation,
        first=first,
        notices=[*evaluation.doubts, *caveats(evaluation)] if is_judged else [],
        differences=[
            row | {"verdict": in_words(row["low"], row["high"])}
            for row in evaluation.differences().to_dict("records")
        ],
        figures=draw_score_figures(evaluation) if is_judged else {},
        most_shown=MOST_CURVES,
        n_given=int((queries["round"] == 0).sum()),
        trail=audit_trail(queries[queries["round"] > 0], evaluation.pos_label, log),
    )


def checked_target(path: str | os.PathLike[str], overwrite: bool, log: Any) -> Path:
    """Check the arguments that every report has, and return the path."""
    _check_path(Path(path), check_flag("overwrite", overwrite))
    is_frame = isinstance(log, pd.DataFrame)
    if log is not None and not (is_frame and set(LOG_COLUMNS) <= set(log.columns)):
        raise ValueError(
            f"log must be a pandas DataFrame with the columns {LOG_COLUMNS}; got "
            f"{list(log.columns) if is_frame else type(log).__name__}."
        )
    return Path(path)


def _check_path(path: Path, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(
            f"The folder {path.parent} does not exist. Create it, or write the report "
            "elsewhere."
        )
    if path.exists() and not path.is_file():
        raise ValueError(f"path must name a file, such as report.html; got {path}.")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} already exists. Choose another name, or pass overwrite=True."
        )


def write_page(template: str, path: Path, overwrite: bool, **values: Any) -> Path:
    """Fill in a template, and save the page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skactiverank.report", "_templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        text=text,
        value=value,
        number=number,
        percent=percent,
        outward=outward,
        counted=counted,
        amount=amount,
    )
    environment.globals.update(has_useful_middle=has_useful_middle)
    stamp = {"written": datetime.now(UTC), "versions": _versions()}
    page = environment.get_template(template).render(values | stamp)
    # A full disk must not leave half a report, least of all in place of a whole one.
    with written_whole(path, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")
        _check_path(path, overwrite)
    return path


def _versions() -> dict[str, str]:
    return {"Python": platform.python_version()} | {n: _version(n) for n in _PACKAGES}


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # run from a checkout that was not installed
        return "unknown"


def text(value: Any, width: int = _LONGEST_TEXT) -> str:
    """Write one of the user's values, at a bounded length."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M:%S %Z}".strip()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)  # a gap in a column turns its ids and labels into floats
    return shortened(value, width)


def value(cell: Any) -> str:
    """Write one cell of the user's table, short enough for a line of reasons."""
    if not pd.api.types.is_scalar(cell):
        return "a vector"
    if isinstance(cell, float) and not cell.is_integer() and not math.isnan(cell):
        return f"{cell:.0f}" if abs(cell) >= 10_000 else f"{cell:.4g}"
    return text(cell, 60).removesuffix(" 00:00:00") or "missing"


def number(value: float, digits: int = 0, rounding: str = "nearest") -> str:
    """Write a figure. A guarantee is rounded outward, so that it stays true."""
    if pd.isna(value):
        return _NOTHING
    # The inner rounding keeps 0.07 from going up to 0.071 on a float's last bit.
    rounded = _ROUNDING[rounding](round(value * 10**digits, 9)) / 10**digits
    return f"{rounded:,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int | None = None, rounding: str = "nearest") -> str:
    """Write a share, by default with enough digits that a rare event is not 0.0%."""
    if pd.isna(share):
        return _NOTHING
    digits = _digits(share) if digits is None else digits
    return f"{number(100 * share, digits, rounding)}%"


def outward(lower: float, upper: float) -> str:
    """Write a guaranteed range of shares."""
    digits = _digits(upper)
    return f"{percent(lower, digits, 'down')} to {percent(upper, digits, 'up')}"


def _digits(share: float) -> int:
    return 1 + (0 < share < 0.01) + (0 < share < 0.001)

"""Checking the arguments of a report, and putting it on disk."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._arguments import check_flag
from skactiverank._atomic import written_whole
from skactiverank._estimators import ActiveBipartiteRanker, checked_table, ranking_of
from skactiverank.plots._display import check_ranker
from skactiverank.report._figures import draw_figures
from skactiverank.report._render import render
from skactiverank.report._summary import summarise
from skactiverank.report._trail import LOG_COLUMNS


def write_report(
    ranker: ActiveBipartiteRanker,
    X: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    log: pd.DataFrame | None = None,
    overwrite: bool = False,
    edges: ArrayLike | None = None,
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
        The pool that it was fitted on.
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
    summary = summarise(ranker, table, log, edges)
    page = render(title or "Ranking report", summary, draw_figures(ranker, summary))
    return save_page(page, path, overwrite)


def checked_target(path: str | os.PathLike[str], overwrite: bool, log: Any) -> Path:
    """Check the arguments that every report has, and return the path."""
    _check_path(Path(path), check_flag("overwrite", overwrite))
    _check_log(log)
    return Path(path)


def save_page(page: str, path: Path, overwrite: bool) -> Path:
    """Write a finished report."""
    # A full disk must not leave half a report, least of all in place of a whole one.
    with written_whole(path, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")
        _check_path(path, overwrite)
    return path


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


def _check_log(log: Any) -> None:
    is_frame = isinstance(log, pd.DataFrame)
    if log is not None and not (is_frame and set(LOG_COLUMNS) <= set(log.columns)):
        raise ValueError(
            f"log must be a pandas DataFrame with the columns {LOG_COLUMNS}; got "
            f"{list(log.columns) if is_frame else type(log).__name__}."
        )

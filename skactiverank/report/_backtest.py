"""Writing the report on a back-test."""

import os
from pathlib import Path

from skactiverank._rankers import _backtest_result as words
from skactiverank._rankers._backtest_result import Backtest
from skactiverank.report._figures import draw_backtest_figures
from skactiverank.report._write import checked_target, write_page


def write_backtest_report(
    backtest: Backtest,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a back-test as one HTML file that needs no network or JavaScript.

    It holds the AUC and the Brier score, the test of each grade, any segments with their
    approval rates, and the method. It holds no rows.

    Parameters
    ----------
    backtest : Backtest
        From `skactiverank.backtest`.
    path : str or path-like
        The file to write, in a folder that exists.
    title : str, optional
        The heading. By default, "Back-test".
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
    >>> from skactiverank import backtest
    >>> from skactiverank.report import write_backtest_report
    >>> result = backtest([0.1, 0.2, 0.6, 0.9], [0, 1, 0, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_backtest_report(result, pathlib.Path(folder, "2026.html")).name
    '2026.html'
    """
    if not isinstance(backtest, Backtest):
        raise TypeError(
            "backtest must come from skactiverank.backtest; got "
            f"{type(backtest).__name__}. For a ranker, use write_report."
        )
    return write_page(
        "backtest.html.jinja",
        checked_target(path, overwrite, None),
        overwrite,
        title=title or "Back-test",
        result=backtest,
        words=words,
        figures=draw_backtest_figures(
            grades=backtest.grades, segments=backtest.segments
        ),
    )

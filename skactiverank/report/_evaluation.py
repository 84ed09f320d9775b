"""The report on given scores."""

import os
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd

from skactiverank._evaluation import Evaluation, caveats, in_words
from skactiverank.plots._evaluation import MOST_CURVES, draw_aucs, draw_roc_curves
from skactiverank.report._figures import as_data_urls
from skactiverank.report._render import fill
from skactiverank.report._summary import versions
from skactiverank.report._trail import audit_trail
from skactiverank.report._write import checked_target, save_page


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
    first = next(iter(evaluation.estimates.values()))
    drawings = (
        {"roc": draw_roc_curves, "aucs": draw_aucs} if first.reason is None else {}
    )
    queries = evaluation.queries.assign(
        phase="train",
        scores=evaluation.scores.iloc[:, :MOST_CURVES]
        .astype(object)
        .to_numpy()
        .tolist(),
    )
    page = fill(
        "evaluation.html.jinja",
        title=title or "Score evaluation",
        written=datetime.now(UTC),
        result=evaluation,
        first=first,
        notices=[*evaluation.doubts, *caveats(evaluation)]
        if first.reason is None
        else [],
        differences=[
            row | {"verdict": in_words(row["low"], row["high"])}
            for row in evaluation.differences().to_dict("records")
        ],
        figures=as_data_urls({k: partial(f, evaluation) for k, f in drawings.items()}),
        most_shown=MOST_CURVES,
        n_given=int((queries["round"] == 0).sum()),
        trail=audit_trail(queries[queries["round"] > 0], evaluation.pos_label, log),
        versions=versions(),
    )
    return save_page(page, path, overwrite)

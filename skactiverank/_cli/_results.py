"""The commands that show results: `status`, `labels` and `report`."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import (
    Campaign,
    CampaignView,
    DamagedError,
    open_for_labels,
    rescue_labels,
)
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import LABEL
from skactiverank._cli._sheets import check_output, save_table
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._rankers._active import ranker_of
from skactiverank._rankers._evaluation import evaluation_of
from skactiverank._tables._files._errors import FileError, counted

_HEADINGS = {
    "n_rows": "rows",
    "n_reviews": "reviews",
    "n_events": "found",
    "n_unasked": "of those unasked",
    "n_retired_unseen": "retired unseen",
}


def status(
    campaign: shared.CampaignPath,
    days: Annotated[
        int | None, Option(min=1, metavar="N", help="Add the work of the last N days.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Say how good the ranking or the judged scores are, and if more labels would help.

    Example: skactiverank status loans.campaign
    """
    with working("Working out the status"):
        result = (opened := Campaign.open(campaign)).status()
        work = None if days is None else opened.daily().tail(days).reset_index()
    if work is not None and work.iloc[:, 0].dtype.kind == "M":
        work["day"] = work["day"].dt.strftime("%Y-%m-%d")
    if not as_json:
        say(result)
        if work is not None:
            shown = work.rename(columns=_HEADINGS)
            say(f"\n{shown.to_string(index=False, float_format='{:,.2f}'.format)}")
        return
    fields = asdict(replace(result, evaluation=None))
    if work is not None:
        fields["days"] = work.to_dict("records")
    if result.evaluation is None:
        del fields["evaluation"]
    else:
        fields["evaluation"] = {
            "scores": result.evaluation.summary().reset_index().to_dict("records"),
            "differences": result.evaluation.differences().to_dict("records"),
        }
    estimate = fields["estimate"]
    while estimate is not None:
        del estimate["roc_band"]
        estimate = estimate["whole_pool"]
    say_json(fields)


def labels(
    campaign: shared.CampaignPath,
    out: shared.TableOut,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write every label that the campaign holds, with its id.

    From a damaged campaign it writes those that can still be read.

    Example: skactiverank labels loans.campaign --out labels.csv
    """
    try:
        opened = open_for_labels(campaign)
        held = opened.labels().rename_axis(CampaignView(opened).sheet.id_column)
    except DamagedError as error:
        _rescue(campaign, error.cause, out, overwrite)
    else:
        _write_labels(held, campaign, out, overwrite)


def _write_labels(held: pd.Series, campaign: Path, out: Path, overwrite: bool) -> None:
    check_output(out, overwrite)
    save_table(held.reset_index(name=LABEL), out, overwrite, campaign)
    say(f"Wrote {counted(len(held), 'label')} to {out}.")


def _rescue(campaign: Path, cause: str, out: Path, overwrite: bool) -> None:
    """Write what is left of the labels, and fail unless every answer is among them."""
    found, damage = rescue_labels(campaign), f"{campaign} is damaged: {cause}."
    if found.labels.empty and not found.has_every_answer:
        raise FileError(
            f"{damage} No label can be read from it. Restore it from a copy, or take the "
            "labels from the sheets that were filled in."
        )
    _write_labels(found.labels, campaign, out, overwrite)
    advice = (
        "Any labels that came with the table are left out, so take those from it. "
        * (not found.has_owned)
        + "To go on, restore a copy and tell it these labels with --unasked, or join "
        "them to the table and give init their column as --label. Those bought since the "
        "copy then count as free, so ask for that much less."
    )
    if not found.has_every_answer:
        raise FileError(
            f"{damage} The labels in {out} could not be checked, so some may be missing "
            f"or out of date. {advice}"
        )
    say(f"Warning: {damage} Its answers are whole, and in {out}. {advice}", error=True)


def report(
    campaign: shared.CampaignPath,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a self-contained HTML report on the ranking, or on the judged scores.

    Example: skactiverank report loans.campaign --out report.html
    """
    from skactiverank.report import write_evaluation_report, write_report

    view = CampaignView(Campaign.open(campaign))
    check_output(out, overwrite, suffixes=(".html", ".htm"))
    with working("Writing the report"), made_from(campaign):
        # Answers may come meanwhile.
        study, settings, log, daily = view.study_with_log()
        if settings.goal == "evaluate":
            title = title or f"Score evaluation: {campaign.name}"
            write = partial(write_evaluation_report, evaluation_of(study))
        else:
            title = title or f"Ranking report: {campaign.name}"
            ranker = ranker_of(study, settings)
            write = partial(write_report, ranker, study.ranked_table().raw, daily=daily)
        write(out, title=title, log=log, overwrite=overwrite)
    say(f"Wrote {out}.")

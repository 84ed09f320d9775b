"""The commands that show results: `status`, `labels` and `report`."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import Campaign, CampaignView, open_for_labels
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import LABEL
from skactiverank._cli._sheets import check_output, save_table
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._rankers._active import ranker_of
from skactiverank._rankers._evaluation import evaluation_of
from skactiverank._tables._files._errors import counted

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

    Example: skactiverank labels loans.campaign --out labels.csv
    """
    opened = open_for_labels(campaign)
    check_output(out, overwrite)
    name = CampaignView(opened).sheet.id_column
    held = opened.labels().rename_axis(name).reset_index(name=LABEL)
    save_table(held, out, overwrite, campaign)
    say(f"Wrote {counted(len(held), 'label')} to {out}.")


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

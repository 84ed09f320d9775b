"""The commands that show results: `status`, `labels` and `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from skactiverank._campaign import Campaign
from skactiverank._cli import _options as shared
from skactiverank._cli._sheets import (
    check_output,
    id_column,
)
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._files import (
    write_table,
)
from skactiverank._storage import CampaignFile


def status(campaign: shared.CampaignPath, as_json: shared.AsJson = False) -> None:
    """Say how good the ranking is, and whether more labels are likely to help.

    Example: skactiverank status loans.campaign
    """
    with working("Working out the status"):
        result = Campaign.open(campaign).status()
    if not as_json:
        say(result)
        return
    fields = asdict(result)
    estimate = fields["estimate"]
    while estimate is not None:
        del estimate["roc_band"]
        estimate = estimate["whole_pool"]
    say_json(fields)


def labels(
    campaign: shared.CampaignPath,
    out: Annotated[
        Path, Option(help="The file to write: .csv, .xlsx, .tsv or .parquet.")
    ],
    overwrite: shared.Overwrite = False,
) -> None:
    """Write every label that the campaign holds, with its id.

    Example: skactiverank labels loans.campaign --out labels.csv
    """
    opened = CampaignFile.open_for_labels(campaign)
    check_output(out, overwrite)
    name = id_column(opened)
    held = Campaign(opened).labels().rename_axis(name).reset_index(name=LABEL)
    write_table(held, out, text_columns=[name], overwrite=overwrite)
    say(f"Wrote {len(held):,} labels to {out}.")


def report(
    campaign: shared.CampaignPath,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a self-contained HTML report on the ranking.

    Example: skactiverank report loans.campaign --out report.html
    """
    from skactiverank.report import write_report

    opened = CampaignFile.open(campaign)
    check_output(out, overwrite, suffixes=(".html", ".htm"))
    with working("Writing the report"):
        pool = opened.stored.pool.table.raw
        write_report(
            Campaign(opened).ranker(),
            pool,
            out,
            title=title,
            log=Campaign(opened).log(),
            overwrite=overwrite,
        )
    say(f"Wrote {out}.")

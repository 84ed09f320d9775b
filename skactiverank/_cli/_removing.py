"""The commands that take rows out of use: `retire` and `erase`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from skactiverank._campaign import Campaign, CampaignView, Retired, retire_rows
from skactiverank._cli import _inputs as shared
from skactiverank._cli._terminal import say, working
from skactiverank._tables._files._answers import read_listed_ids
from skactiverank._tables._files._errors import counted
from skactiverank._tables._files._options import DETECT, ReadOptions

_FILE_HELP = "A table with the campaign's column of ids, or one id on each line."


@partial(shared.reads_table, has_dates=False)
def retire(
    campaign: shared.CampaignPath,
    file: Annotated[Path, Argument(metavar="FILE", help=_FILE_HELP)],
    options: ReadOptions = DETECT,
) -> None:
    """Stop asking about some rows. Their labels go on training, and late ones are taken.

    Example: skactiverank retire alerts.campaign closed.csv
    """
    view = CampaignView(Campaign.open(campaign))
    ids = _listed(view, file, options, exactly=False)[0]
    done = retire_rows(view.campaign, ids)
    n_before = len(set(ids)) - done.n_rows
    say(retired_in_words(done) + f" Retired already: {n_before:,}." * bool(n_before))


@partial(shared.reads_table, has_dates=False)
def erase(
    campaign: shared.CampaignPath,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help=_FILE_HELP)] = None,
    group: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A group, all of whose rows go. Repeat for several."
        ),
    ] = None,
    options: ReadOptions = DETECT,
) -> None:
    """Remove some rows' values, ids and notes from the campaign's file, for good.

    Example: skactiverank erase alerts.campaign --group C-1042
    """
    if file is None and not group:
        raise BadParameter("Give FILE, a list of ids, or --group.")
    view = CampaignView(Campaign.open(campaign))
    ids, n_unknown = ([], 0) if file is None else _listed(view, file, options, True)
    n_open = len(view.campaign.pending())
    with working("Erasing"):
        n_rows = view.campaign.erase(ids, groups=group or ())
    unknown = f" Passed over {counted(n_unknown, 'unknown id')}." * bool(n_unknown)
    say(f"Erased {counted(n_rows, 'row')} from {campaign}.{unknown}")
    if n_open := n_open - len(view.campaign.pending()):
        say(f"That withdrew {counted(n_open, 'open question')}.")
    if n_rows:
        say("Tables, sheets, reports, models and copies made earlier are as they were.")
    elif group:
        say("No row is in such a group. If it was not erased before, check its name.")


def retired_in_words(done: Retired) -> str:
    """Say how many rows were retired, and questions withdrawn."""
    withdrawn = f", and withdrew {counted(done.n_withdrawn, 'open question')}"
    return f"Retired {counted(done.n_rows, 'row')}{withdrawn * bool(done.n_withdrawn)}."


def _listed(
    view: CampaignView, file: Path, options: ReadOptions, exactly: bool
) -> tuple[list[Any], int]:
    name = view.sheet.id_column
    return read_listed_ids(
        file, options, id_column=name, ids=view.ids_like, exactly=exactly
    )

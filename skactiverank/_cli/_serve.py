"""The command that lets a team label in the browser: `serve`."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import (
    HOLD_MINUTES,
    Campaign,
    CampaignView,
    Team,
    open_for_labels,
)
from skactiverank._cli import _inputs as shared
from skactiverank._cli._rank import rank
from skactiverank._cli._results import labels, report
from skactiverank._cli._terminal import say, working
from skactiverank._tables._files._write import write_table
from skactiverank.exceptions import CampaignError

if TYPE_CHECKING:
    from skactiverank._web import Site

_PORT = 8642
_LONGEST_HOLD_MINUTES = 7 * 24 * 60


def serve(
    campaign: shared.CampaignPath,
    labeller: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Someone who gets a link. Repeat for several. Default: as last time.",
        ),
    ] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")
    ] = _PORT,
    double: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of rows, 0 to 1, that go blind to a second labeller. "
            "Default: as last time, and at first 0.",
        ),
    ] = None,
    instructions: Annotated[
        str | None,
        Option(metavar="TEXT", help="Shown beside every row, and kept for next time."),
    ] = None,
    hold: Annotated[
        float,
        Option(metavar="MINUTES", help="When an unanswered row goes to someone else."),
    ] = HOLD_MINUTES,
    url: Annotated[
        str | None,
        Option(help="The address that browsers use, such as that of a TLS proxy."),
    ] = None,
    renew: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Give a labeller, or owner, a new link."),
    ] = None,
) -> None:
    """Let a team label in the browser. It prints a secret link for each person.

    Example: skactiverank serve loans.campaign --labeller ann --labeller bob
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise ValueError(
            "serve needs Flask and waitress. Install them with: "
            'pip install "skactiverank[serve]"'
        )
    from skactiverank._web import Address, Links, Server, Site

    if not 0 < hold <= _LONGEST_HOLD_MINUTES:
        raise ValueError(
            f"--hold must be above 0 minutes, and a week at most; got {hold}."
        )
    if double is not None and not 0 <= double <= 1:
        raise ValueError(
            f"--double must be a share from 0 to 1, such as 0.2; got {double}."
        )
    for name in labeller or ():
        if "," in name:
            raise ValueError(
                f"{name!r} has a comma. Repeat --labeller for each person."
            )
    address = Address(host, port, url)
    with Server(address) as server:
        team = Team(_opened(campaign), hold)
        links = Links(team)
        links.admit(labeller or [], renew or [])
        with team.step() as step:
            if instructions is not None:
                step.instruct(instructions)
            if double is not None:
                step.double_share = double
            share = step.double_share
        site = Site(team, links, address)
        site.downloads = {"labels.csv": labels, "log.csv": _log, "report.html": report}
        if not site.cards.judges_scores:
            site.downloads = {"ranking.csv": rank, **site.downloads}
        with site, suppress(KeyboardInterrupt):
            with working("Getting the first rows ready"):
                site.warm_up()
            _announce(site, campaign, share)
            server.run(site)
    say("Stopped. Every answer that a page confirmed is saved.")


def _opened(campaign: Path) -> Campaign:
    if isinstance(CampaignView(open_for_labels(campaign)).settings().estimator, str):
        raise CampaignError(
            f"{campaign} uses a scorer of your own, which is code that the file does not "
            "hold, so serve could not choose its rows. Go on from Python, or start a "
            "campaign on the same rows with `init --from`."
        )
    return Campaign.open(campaign)


def _announce(site: "Site", campaign: Path, share: float) -> None:
    people = site.links.people
    width = max(len(person.name) for person in people)
    lines = [
        f"Serving {campaign}. Give each person their own link, and keep it secret.\n"
    ]
    lines += [f"  {p.name:<{width}}  {site.link_of(p)}" for p in people]
    lines.append(
        f"\nAn unanswered row goes back after {site.team.hold_minutes:g} minutes."
    )
    if share:
        alone = {
            1: " That takes a second person: add --labeller.",
            2: " With one labeller, they wait for the owner.",
        }.get(len(people), "")
        lines.append(f"{100 * share:g}% of rows go to a second labeller.{alone}")
    if left_out := site.links.left_out:
        lines.append(f"Not let in until named again: {', '.join(left_out)}.")
    if not site.address.is_private:
        lines.append(
            "Links and rows cross the network unencrypted. Put a TLS proxy in front, "
            "and give its address as --url."
        )
    say("\n".join([*lines, "Ctrl-C stops the server."]))


def _log(campaign: Path, out: Path) -> None:
    log = open_for_labels(campaign).log()
    with made_from(campaign):
        write_table(log.astype("string"), out, text_columns=["id"])

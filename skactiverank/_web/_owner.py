"""The owner's overview, and the downloads."""

import io
import time
from typing import Any

from flask import Blueprint, abort, send_file

from skactiverank._campaign import TeamStep
from skactiverank._quality._estimate import has_useful_middle
from skactiverank._rankers._evaluation import in_words
from skactiverank._web._curves import curves_of
from skactiverank._web._pool import PoolFacts
from skactiverank._web._site import page, site
from skactiverank._web._worker import WorkerError

pages = Blueprint("owner", __name__, url_prefix="/<folder>/owner")


@pages.get("/")
def overview() -> Any:
    """Show the progress as it stands, and the latest results."""
    latest = site().latest
    with site().team.step(write=False) as step:
        is_fresh, progress, team = latest.refresh(step), step.progress(), _members(step)
    results = latest.results
    estimate = results and results.status.estimate
    pool = PoolFacts(site().team.view)
    n_found = progress["n_events"] + pool.n_owned_events
    return page(
        "overview",
        results=results,
        curves=curves_of(
            results and results.history,
            progress["n_bought"],
            pool.n_owned_events,
            n_found,
            bool(estimate and estimate.whole_pool),
        ),
        is_fresh=is_fresh,
        has_useful_middle=has_useful_middle,
        in_words=in_words,
        errors=list(filter(None, [latest.error, site().rounds.error])),
        team=team,
        pool=pool,
        n_found=n_found,
        **progress,
    )


@pages.get("/download/<name>")
def download(name: str) -> Any:
    """Send a file that the command line would write."""
    if (writer := site().downloads.get(name)) is None:
        abort(404)
    try:
        contents = site().latest.download(writer, name)
    except WorkerError as error:
        abort(409, str(error))
    return send_file(io.BytesIO(contents), as_attachment=True, download_name=name)


def _members(step: TeamStep) -> list[dict[str, Any]]:
    """Describe those who have a link, and anyone else who has answered or holds rows."""
    now = step.assignments
    present = [screen.labeller for screen in now.live_holds(time.time())]
    linked = (person.name for person in site().links.people)
    return [
        {
            "name": name,
            "n_answers": len(now.opinions[name]),
            "last": next(reversed(now.opinions[name].values()), None),
            "n_held": present.count(name) + len(now.lent[name]) * bool(name),
        }
        for name in dict.fromkeys([*linked, *now.opinions, *filter(None, now.lent)])
    ]

"""The owner's pages on results: the overview, the queue and the downloads."""

import io
import time
from typing import Any

from flask import Blueprint, abort, g, redirect, request, send_file, url_for

from skactiverank._estimate import has_useful_middle
from skactiverank._study import NO_LABEL, PENDING
from skactiverank._web._charts import curves_of
from skactiverank._web._forms import (
    Message,
    Paged,
    chosen_label,
    number,
    page,
    pool_row,
    text,
)
from skactiverank._web._site import site
from skactiverank._web._worker import WorkerError
from skactiverank.exceptions import CampaignError

pages = Blueprint("owner", __name__, url_prefix="/<folder>/owner")


@pages.get("/")
def overview() -> Any:
    """Show the progress as it stands, and the latest results."""
    latest = site().latest
    with site().team.step(write=False) as step:
        is_fresh, progress = latest.refresh(step), step.progress()
        assignments, now = step.assignments, time.time()
        n_owned_events = int((site().team.view.stored.owned == 1).sum())
        present = {
            s.labeller for s, h in assignments.holds.items() if (h.until or 0) > now
        }
        names = [p.name for p in site().links.people]
        members = [
            {
                "name": name,
                "n_answers": len(own),
                "last": next(reversed(own.values()), None),
                "n_held": (name in present) + len(assignments.lent[name]) * bool(name),
            }
            for name in dict.fromkeys(
                [*names, *assignments.opinions, *filter(None, assignments.lent)]
            )
            for own in [assignments.opinions[name]]
        ]
    results = latest.results
    estimate = results and results.status.estimate
    return page(
        "overview",
        results=results,
        curves=curves_of(
            results and results.history, bool(estimate and estimate.whole_pool)
        ),
        is_fresh=is_fresh,
        has_useful_middle=has_useful_middle,
        errors=list(filter(None, [latest.error, site().rounds.error])),
        team=members,
        n_owned_events=n_owned_events,
        **progress,
    )


@pages.route("/queue", methods=["GET", "POST"])
def queue() -> Any:
    """List the unlabelled rows that are likeliest to be events."""
    message = _tell(pool_row()) if request.method == "POST" else None
    if wanted := request.args.get("id", "").strip():
        if (found := site().cards.row_of(wanted)) is not None:
            return redirect(url_for(".row", row=found))
        message = Message(f"No row has the id {wanted!r}.", is_refusal=True)
    latest = site().latest
    with site().team.step(write=False) as step:
        is_fresh, results = latest.refresh(step), latest.results
        cases = step.assignments.cases
        rows = [
            queued
            for queued in (results and results.queue) or []
            if queued.row not in cases or cases[queued.row].label == PENDING
        ]
    return page(
        "queue",
        message,
        results=results,
        paged=Paged.of(rows, 25),
        is_fresh=is_fresh,
        error=latest.error,
    )


@pages.route("/rows/<int:row>", methods=["GET", "POST"])
def row(row: int) -> Any:
    """Show any row, with what is known of it, and take a label for it."""
    row = pool_row(row)
    message = _tell(row) if request.method == "POST" else None
    with site().team.step(write=False) as step:
        case, owned = (
            step.assignments.cases.get(row),
            int(site().team.view.stored.owned[row]),
        )
        instructions = step.instructions
    results = site().latest.results
    queued = [q for q in (results and results.queue) or [] if q.row == row]
    return page(
        "row",
        message,
        card=site().cards.card(row),
        case=case,
        label=owned if owned != NO_LABEL or case is None else case.label,
        queued=next(iter(queued), None),
        instructions=instructions,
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


def _tell(row: int) -> Message:
    try:
        site().team.tell_unasked(
            g.person.name, row, chosen_label(), text(), number("entry", 0)
        )
    except CampaignError as error:
        return Message.not_saved(error)
    return Message(f"The label for {site().cards.id_of(row)} was saved.")

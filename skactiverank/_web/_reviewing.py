"""The owner's pages on the team's answers: agreement, disputes and notes."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, g, request

from skactiverank._campaign import Agreement, is_disputed
from skactiverank._web._site import (
    Message,
    Paged,
    chosen_label,
    page,
    pool_row,
    site,
    text,
)
from skactiverank.exceptions import CampaignError

pages = Blueprint("review", __name__, url_prefix="/<folder>/owner")


@pages.get("/agreement")
def agreement() -> Any:
    """Show how often two labellers agree, and the rows on which they do not."""
    with site().team.step(write=False) as step:
        pairs = [
            replace(c) for c in step.assignments.cases.values() if c.first and c.second
        ]
        n_waiting = len(step.assignments.for_second)
        share = step.double_share
    disputes = sorted(filter(is_disputed, pairs), key=lambda case: case.is_settled)
    return page(
        "agreement",
        agreement=Agreement.of(pairs),
        share=share,
        n_waiting=n_waiting,
        n_unsettled=sum(not case.is_settled for case in disputes),
        paged=Paged.of(disputes),
    )


@pages.route("/agreement/<int:row>", methods=["GET", "POST"])
def settle(row: int) -> Any:
    """Show a row with its opinions, and take the owner's ruling."""
    row, message = pool_row(row), None
    if request.method == "POST":
        seen = request.form.get("version", "")
        try:
            with site().team.step() as step:
                step.settle(g.person.name, row, chosen_label(), text(), seen)
            message = Message("Settled. The answers stay in the log.")
        except CampaignError as error:
            message = Message.not_saved(error)
    with site().team.step(write=False) as step:
        cases, instructions = step.assignments.cases, step.instructions
        if row not in cases:
            abort(404, "Nobody has answered this row.")
        case = replace(cases[row])
        unsettled = (r for r, c in cases.items() if is_disputed(c) and not c.is_settled)
        following = next((other for other in unsettled if other != row), None)
    return page(
        "settle",
        message,
        card=site().cards.card(row),
        case=case,
        following=following,
        instructions=instructions,
    )


@pages.get("/notes")
def notes() -> Any:
    """List the notes on standing answers and from putting rows off, the latest first."""
    with site().team.step(write=False) as step:
        noted = [
            work
            for case in step.assignments.cases.values()
            for work in (case.first, case.second, case.settlement)
            if work and work.note
        ]
        noted += [
            w for own in step.assignments.deferrals.values() for w in own if w.note
        ]
    return page("notes", paged=Paged.of(sorted(noted, key=lambda w: -(w.entry or 0))))

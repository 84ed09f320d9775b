"""The owner's pages on the team's answers: agreement, disputes and notes."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, g, request

from skactiverank._campaign import Agreement, TeamStep
from skactiverank._web._acting import carried_out, to_undo
from skactiverank._web._site import (
    Paged,
    chosen_label,
    page,
    pool_row,
    site,
    text,
)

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
    disputes = sorted((c for c in pairs if c.is_disputed), key=lambda c: c.is_settled)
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
    row = pool_row(row)

    def rule(step: TeamStep) -> str:
        seen = request.form.get("version", "")
        step.settle(g.person.name, row, chosen_label(), text(), seen)
        return "Settled. The answers stay in the log."

    message = carried_out(rule)
    with site().team.step(write=False) as step:
        cases, instructions = step.assignments.cases, step.instructions
        if row not in cases:
            abort(404, "Nobody has answered this row.")
        case, undo, rows = replace(cases[row]), to_undo(step), list(cases)
        place = rows.index(row)
        in_turn = (cases[other] for other in rows[place + 1 :] + rows[:place])
        following = next(
            (c.row for c in in_turn if c.is_disputed and not c.is_settled), None
        )
    return page(
        "settle",
        message,
        card=site().cards.card(row),
        case=case,
        following=following,
        instructions=instructions,
        **undo,
    )


@pages.get("/notes")
def notes() -> Any:
    """List the notes on standing answers and from putting rows off, the latest first."""
    with site().team.step(write=False) as step:
        cases = step.assignments.cases.values()
        said = [w for case in cases for w in (case.first, case.second, case.settlement)]
        noted = [w for w in said + step.assignments.deferrals if w and w.note]
    return page("notes", paged=Paged.of(sorted(noted, key=lambda w: -(w.entry or 0))))

"""A labeller's pages: the next row, and their own answers."""

import time
from typing import Any

from flask import Blueprint, abort, g, request

from skactiverank._campaign import Screen, TeamStep
from skactiverank._study._ledger import SKIPPED
from skactiverank._web._site import (
    Message,
    Paged,
    chosen_label,
    number,
    page,
    pool_row,
    site,
    text,
)
from skactiverank.exceptions import CampaignError

# A link that finds no row waits this long for one, before it says so.
_PATIENCE_SECONDS = 2

pages = Blueprint("labelling", __name__, url_prefix="/<folder>")


@pages.get("/")
def label() -> Any:
    """Show the labeller's row."""
    for seconds in (0, _PATIENCE_SECONDS):
        site().rounds.wait(seconds)
        with site().team.step() as step:
            values = _next_screen(step)
        if "card" in values or not values["is_choosing"]:
            break
    return page("label", **values)


@pages.post("/")
def act() -> Any:
    """Save an answer, put a row off or undo, and show what comes next."""
    screen, row, action = Screen(g.person.name), pool_row(), request.form.get("do")
    remark = note = None
    try:
        if action == "undo" and _is_unasked(row):
            site().team.tell_unasked(
                g.person.name, row, SKIPPED, "", number("entry") or -1
            )
            action = "undone"
        with site().team.step() as step:
            if action == "later":
                step.put_off(screen, row, text())
            elif action == "resume":
                step.resume(screen, row)
            elif action == "undo":
                note = step.undo(screen, row, number("entry")).note
            elif action != "undone":
                remark = step.answer(screen, row, chosen_label(), text())
                site().rounds.count_answer()
            values = _next_screen(step)
        if action in ("undo", "undone"):
            remark = f"Your answer for {site().cards.id_of(row)} was taken back."
        message = None if remark is None else Message(remark)
    except CampaignError as error:
        message = Message.not_saved(error)
        with site().team.step() as step:
            values = _next_screen(step)
    return page("label", message, note=note, **values)


@pages.get("/answers")
def answers() -> Any:
    """List the labeller's own answers, the latest first."""
    with site().team.step(write=False) as step:
        cases = step.assignments.cases
        own = list(reversed(step.assignments.opinions[g.person.name].values()))
        rulings = {w.row: cases[w.row].label for w in own if cases[w.row].is_settled}
    return page("answers", paged=Paged.of(own), rulings=rulings)


@pages.route("/answers/<int:row>", methods=["GET", "POST"])
def change(row: int) -> Any:
    """Show a row that the labeller has answered, and take another answer."""
    name, row, message = g.person.name, pool_row(row), None
    if request.method == "POST":
        given = chosen_label(), text(), number("entry")
        try:
            message = Message(_changed(row, *given) or "Your answer was saved.")
        except CampaignError as error:
            message = Message.not_saved(error)
    with site().team.step(write=False) as step:
        case = step.assignments.cases.get(row)
        own, instructions = case and case.opinion_of(name), step.instructions
    if case is None or (own is None and name not in case.shown_to):
        abort(404, "You have not answered this row.")
    return page(
        "change",
        message,
        card=site().cards.card(row),
        own=own,
        ruling=case.label if case.is_settled else None,
        instructions=instructions,
    )


def _changed(row: int, label: int, note: str, entry: int) -> str | None:
    if _is_unasked(row):
        site().team.tell_unasked(g.person.name, row, label, note, entry)
        return None
    with site().team.step() as step:
        return step.answer(Screen(g.person.name), row, label, note, entry)


def _is_unasked(row: int) -> bool:
    """Say whether a row has a label that its reader gave from the queue."""
    if not g.person.is_owner:
        return False
    with site().team.step(write=False) as step:
        case = step.assignments.cases.get(row)
        return case is not None and case.is_unasked


def _next_screen(step: TeamStep) -> dict[str, Any]:
    """Hold a row if there is one, and return what the page needs."""
    name, assignments, rounds = g.person.name, step.assignments, site().rounds
    case = step.take(Screen(name))
    rounds.top_up(step)
    if case is None and not rounds.is_busy:
        case = step.take(Screen(name), even_if_put_off=True)
    own = assignments.opinions[name]
    last = next(reversed(own.values()), None)
    for later in assignments.deferrals[name][-1:]:
        is_off = (
            assignments.cases[later.row] is not case
            and later.row in assignments.put_off
        )
        if is_off and (last is None or (later.entry or 0) > (last.entry or 0)):
            last = later
    values = step.progress()
    values |= {"instructions": step.instructions, "n_own": len(own), "last": last}
    if case is not None:
        # A colleague's note could sway this answer, so only the labeller's own is shown.
        put_off = (
            case.put_off if case.put_off and case.put_off.labeller == name else None
        )
        return values | {"card": site().cards.card(case.row), "put_off": put_off}
    return values | {
        "is_choosing": rounds.is_busy,
        "has_failed": rounds.error is not None,
        "why": rounds.note,
        "n_held": len(assignments.held_rows(time.time())),
    }

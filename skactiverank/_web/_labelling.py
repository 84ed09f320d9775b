"""A labeller's pages: the next row, and their own answers."""

import time
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, g, redirect, request, url_for

from skactiverank._campaign import Screen, TeamStep
from skactiverank._web._acting import carried_out, is_undo, to_undo, undone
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
    try:
        with site().team.step() as step:
            remark, note = _undo(step) if is_undo() else (_answer(step), None)
            values = _next_screen(step)
        message = None if remark is None else Message(remark)
    except CampaignError as error:
        message, note = Message.not_saved(error), None
        with site().team.step() as step:
            values = _next_screen(step)
    return page("label", message, note=note, **values)


@pages.get("/answers")
def answers() -> Any:
    """List the labeller's answers and the rows that they put off, the latest first."""
    name = g.person.name
    with site().team.step(write=False) as step:
        assignments = step.assignments
        paged = Paged.of(
            [
                deed
                for deed in reversed(assignments.deeds[name])
                for case in [assignments.cases[deed.row]]
                if deed in (case.opinion_of(name), case.put_off.get(name))
            ]
        )
        cases = {deed.row: replace(assignments.cases[deed.row]) for deed in paged.items}
        waiting = {row for row, case in cases.items() if assignments.awaits(case, name)}
    return page("answers", paged=paged, cases=cases, waiting=waiting)


@pages.get("/later/<int:row>")
def resume(row: int) -> Any:
    """Bring a row that was put off back to the screen, or else only show it."""
    with site().team.step() as step:
        is_back = step.bring_back(Screen(g.person.name), pool_row(row))
    return redirect(url_for(".label") if is_back else url_for(".change", row=row), 303)


@pages.route("/answers/<int:row>", methods=["GET", "POST"])
def change(row: int) -> Any:
    """Show a row that the labeller has answered, and take another answer."""
    screen, row = Screen(g.person.name), pool_row(row)
    message = carried_out(
        lambda step: (
            step.answer(screen, row, chosen_label(), text(), number("entry"))
            or "Your answer was saved."
        )
    )
    with site().team.step(write=False) as step:
        case = step.assignments.cases.get(row)
        if case is None or screen.labeller not in case.shown_to:
            abort(404, "You have not answered this row.")
        values = {"case": replace(case), "instructions": step.instructions}
        values |= to_undo(step)
    return page("change", message, card=site().cards.card(row), **values)


def _answer(step: TeamStep) -> str | None:
    screen, row = Screen(g.person.name), pool_row()
    if request.form.get("do") == "later":
        step.put_off(screen, row, text())
        return None
    site().rounds.count_answer()
    return step.answer(screen, row, chosen_label(), text())


def _undo(step: TeamStep) -> tuple[str, str | None]:
    """Undo, and return what to say and, if the row is on the screen again, its note."""
    deed, remark = undone(step)
    if step.bring_back(Screen(g.person.name), deed.row):
        return remark, deed.note
    return remark + " It has gone to someone else." * (deed.action == "later"), None


def _next_screen(step: TeamStep) -> dict[str, Any]:
    """Hold a row if there is one, and return what the page needs."""
    name, assignments, rounds = g.person.name, step.assignments, site().rounds
    case = step.take(Screen(name))
    rounds.top_up(step)
    if case is None and not rounds.is_busy:
        case = step.take(Screen(name), even_if_put_off=True)
    values = step.progress() | to_undo(step)
    values |= {
        "instructions": step.instructions,
        "n_own": len(assignments.opinions[name]),
    }
    if case is not None:
        # A colleague's note could sway this answer, so only the labeller's own is shown.
        put_off = case.put_off.get(name)
        return values | {"card": site().cards.card(case.row), "put_off": put_off}
    return values | {
        "is_choosing": rounds.is_busy,
        "has_failed": rounds.error is not None,
        "why": rounds.note,
        "n_held": len(assignments.held_rows(time.time())),
    }

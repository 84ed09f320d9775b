"""The owner's page of controls: instructions, budget, rows that are out, and links."""

import time
from typing import Any

from flask import Blueprint, abort, g, request
from werkzeug import Response

from skactiverank._base._arguments import check_positive
from skactiverank._campaign import LONGEST_INSTRUCTIONS
from skactiverank._web._access import welcome
from skactiverank._web._site import Message, number, page, site, text

pages = Blueprint("manage", __name__, url_prefix="/<folder>/owner")


@pages.route("/manage", methods=["GET", "POST"])
def manage() -> Any:
    """Show the controls, and carry one out."""
    message = None
    if request.method == "POST":
        try:
            if (action := request.form.get("do", "")) == "renew":
                return _renew()
            message = Message(_ACTIONS.get(action, lambda: abort(400))())
        except ValueError as error:
            message = Message.not_saved(error)
    with site().team.step(write=False) as step:
        values = step.progress() | {
            "instructions": step.instructions,
            "lent": {
                name: len(rows) for name, rows in step.assignments.lent.items() if rows
            },
            "holds": list(step.assignments.live_holds(time.time()).values()),
            "is_round_due": step.is_round_due(),
        }
    return page("manage", message, **values)


def _renew() -> Response:
    """Go to the page that shows the new link. The owner's own moves that page."""
    person = site().links.renew(request.form.get("name", ""))
    reader = person if person.is_owner else g.person
    return welcome(reader, "manage.manage", renewed=person.name)


def _instruct() -> str:
    instructions = text("instructions", LONGEST_INSTRUCTIONS)
    with site().team.step() as step:
        step.instruct(instructions)
    return "The instructions were saved. Labellers see them with their next row."


def _extend() -> str:
    money = request.form.get("money", 0.0, type=float)
    if not (money or number("labels", 0) or number("rounds", 0)):
        raise ValueError("That adds nothing. Give a number above 0.")
    cautions = site().team.extend(
        request.form.get("budget", ""),
        number("labels", 0),
        number("rounds", 1),
        check_positive("The money", money) if money else None,
    )
    return " ".join(["The budget was extended.", *cautions])


def _take_back() -> str:
    """Take back one row from a screen, or all that are lent under a name."""
    with site().team.step() as step:
        if "row" in request.form:
            rows = list(step.assignments.held_rows(time.time()) & {number("row")})
        else:
            rows = list(step.assignments.lent.get(request.form.get("name") or None, {}))
        step.take_back(rows)
    return f"Rows taken back for the labellers: {len(rows):,}."


def _open_round() -> str:
    with site().team.step(write=False) as step:
        if step.assignments.n_rounds != number("round"):
            raise ValueError("That round has already been opened.")
        site().rounds.begin(only_if_due=False)
    return "The next round is being chosen."


_ACTIONS = {
    "instruct": _instruct,
    "extend": _extend,
    "take back": _take_back,
    "open round": _open_round,
}

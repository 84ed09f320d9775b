"""Carrying out a labeller's form, and the Undo that every such form has."""

from collections.abc import Callable
from typing import Any

from flask import g, request

from skactiverank._campaign import TeamStep, Work
from skactiverank._web._site import Message, number, site
from skactiverank.exceptions import CampaignError


def carried_out(action: Callable[[TeamStep], str]) -> Message | None:
    """Take the step that a form asks for, or Undo, and say how it went."""
    if request.method != "POST":
        return None
    try:
        with site().team.step() as step:
            return Message(undone(step)[1] if is_undo() else action(step))
    except CampaignError as error:
        return Message.not_saved(error)


def is_undo() -> bool:
    """Say whether the button pressed was Undo."""
    return request.form.get("do") == "undo"


def to_undo(step: TeamStep) -> dict[str, Any]:
    """Return what a page needs to offer Undo."""
    name = g.person.name
    return {"last": step.last_deed(name), "turn": step.assignments.turns[name]}


def undone(step: TeamStep) -> tuple[Work, str]:
    """Reverse the reader's last deed, and return it with what to say of that."""
    deeds = list(step.assignments.deeds[g.person.name])
    deed, latest = step.undo(g.person.name, number("turn")), deeds[-1]
    case, named = step.assignments.cases[deed.row], site().words.named
    key, own = site().cards.id_of(deed.row), case.opinion_of(g.person.name)
    if deed.action == "later":
        said = f"Row {key} is no longer put off."
    elif deed.action == "settle":
        said = f"Your ruling on {key}, {named(deed.label)}, was taken back."
    elif own is not None:
        said = f"Your answer for {key} is as before: {named(own.label)}."
    else:
        said = f"Your answer for {key}, {named(deed.label)}, was taken back."
    if deed is not latest:
        final = site().cards.id_of(latest.row)
        said = f"Row {final} is final by now, so Undo went a step further. {said}"
    return deed, said

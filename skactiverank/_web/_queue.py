"""The owner's queue of the rows that promise most, and any row by its id."""

import secrets
from dataclasses import replace
from typing import Any

from flask import Blueprint, g, redirect, request, url_for

from skactiverank._campaign import Case, TeamStep
from skactiverank._study._ledger import NO_LABEL, PENDING
from skactiverank._web._acting import carried_out, to_undo
from skactiverank._web._pool import PoolFacts
from skactiverank._web._results import QueuedRow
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

_PAGE_ROWS, _KEPT_EDITIONS = 25, 20

pages = Blueprint("queue", __name__, url_prefix="/<folder>/owner")


@pages.route("/queue", methods=["GET", "POST"])
def queue() -> Any:
    """List rows in the order that they had when the page was opened."""
    _recall_if_retired()
    message = carried_out(lambda step: _tell(pool_row(), step))
    if wanted := request.args.get("id", "").strip():
        if (found := site().cards.row_of(wanted)) is not None:
            return redirect(url_for(".row", row=found))
        message = Message(f"No row has the id {wanted!r}.", is_refusal=True)
    latest = site().latest
    with site().team.step(write=False) as step:
        is_fresh = latest.refresh(step)
        edition, rows = _edition(step)
        paged = Paged.of(rows, _PAGE_ROWS)
        cases = {queued.row: _case(step, queued.row) for queued in paged.items}
        undo = to_undo(step)
    return page(
        "queue",
        message,
        results=latest.results,
        edition=edition,
        paged=paged,
        cases=cases,
        pool=PoolFacts(site().team.view),
        is_fresh=is_fresh,
        error=latest.error,
        **undo,
    )


@pages.route("/rows/<int:row>", methods=["GET", "POST"])
def row(row: int) -> Any:
    """Show any row, with what is known of it, and take a label for it."""
    _recall_if_retired()
    message = carried_out(lambda step: _tell(pool_row(row), step))
    row = pool_row(row)
    with site().team.step(write=False) as step:
        case, stored = _case(step, row), site().team.view.stored
        owned = int(stored.whole.owned[stored.positions([row])[0]])
        values = {"instructions": step.instructions} | to_undo(step)
    return page(
        "row",
        message,
        card=site().cards.card(row),
        case=case,
        standing=PoolFacts(site().team.view).standing(row),
        label=case.label if owned == NO_LABEL else owned,
        queued=next((q for q in _still_live() if q.row == row), None),
        **values,
    )


def _recall_if_retired() -> None:
    """Let a row take its label, though it was put away since its page was loaded."""
    if name := request.form.get("id"):
        site().team.recall(name)


def _edition(step: TeamStep) -> tuple[str, list[QueuedRow]]:
    """Return the list that the address names, or else a new one, which no refit moves."""
    editions, name = site().queue_editions, request.args.get("edition", "")
    if name not in editions:
        cases = ((queued, _case(step, queued.row)) for queued in _still_live())
        rows = [
            q for q, c in cases if c.label == PENDING or (c.is_free and c.label < 0)
        ]
        same = (key for key, kept in editions.items() if kept == rows)
        name = next(same, secrets.token_hex(4))
        editions[name] = rows
    editions[name] = editions.pop(name)
    if len(editions) > _KEPT_EDITIONS:
        del editions[next(iter(editions))]
    return name, editions[name]


def _still_live() -> list[QueuedRow]:
    """Return the latest queue, less the rows that have since been retired or erased."""
    queue = ((results := site().latest.results) and results.queue) or []
    are_live = site().team.view.stored.are_live([queued.row for queued in queue])
    return [queued for queued, is_live in zip(queue, are_live, strict=True) if is_live]


def _case(step: TeamStep, row: int) -> Case:
    return replace(step.assignments.cases.get(row, Case(row)))


def _tell(row: int, step: TeamStep) -> str:
    name = g.person.name
    own = _case(step, row).opinion_of(name)
    note = text() if "note" in request.form or own is None else own.note
    if remark := step.tell(name, row, chosen_label(), note, number("entry", 0)):
        return remark
    price = "It is free."
    if step.assignments.cases[row].is_bought:
        price = "The row was asked for, so it counts against the budget."
    return f"The label for {site().cards.id_of(row)} was saved. {price}"

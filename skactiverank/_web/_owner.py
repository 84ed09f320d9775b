"""The owner's pages on results: the overview, the queue and the downloads."""

import io
import time
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from flask import Blueprint, abort, g, redirect, request, send_file, url_for
from matplotlib.ticker import MaxNLocator

from skactiverank._quality._estimate import has_useful_middle
from skactiverank._study._ledger import NO_LABEL, PENDING
from skactiverank._web._background import QueuedRow, Results, WorkerError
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

# The plotting area within the template's view box.
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 404, 10, 186

pages = Blueprint("owner", __name__, url_prefix="/<folder>/owner")


@dataclass(frozen=True)
class Curve:
    """A line over the labels bought, with its band if it has one."""

    title: str
    description: str
    points: list[tuple[float, float]]
    band: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def _curves_of(history: pd.DataFrame | None, any_owned: bool) -> list[Curve]:
    """Return the learning curve and the events found, as far as they have points."""
    if history is None or history.empty:
        return []
    history, curves = history.drop_duplicates("n_labels", keep="last"), []
    n_labels = history["n_labels"].to_numpy(float)
    known = history[["n_labels", "auc", "auc_low", "auc_high"]].dropna().to_numpy(float)
    if known.size:
        x, auc, low, high = known.T
        words = (
            f"The AUC went from {auc[0]:.2f} at {x[0]:,.0f} labels to {auc[-1]:.2f} at "
            f"{x[-1]:,.0f}. The band is its 95% interval."
        )
        title = "Learning curve: AUC" + " of the unowned rows" * any_owned
        curves.append(_curve(title, words, n_labels, x, auc, low, high))
    x, found = np.append(0, n_labels), np.append(0, history["n_events"].to_numpy(float))
    words = f"{found[-1]:,.0f} events were found among {x[-1]:,.0f} labels bought."
    return [*curves, _curve("Events found when asked", words, n_labels, x, found)]


def _curve(
    title: str,
    description: str,
    n_labels: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    *ends: np.ndarray,
) -> Curve:
    spread = np.concatenate([y, *ends])
    counts = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True)
    x_ticks = np.asarray(counts.tick_values(0, max(n_labels.max(), 1)))
    y_ticks = np.asarray(
        MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(spread.min(), spread.max())
        if ends
        else counts.tick_values(0, max(spread.max(), 1))
    )

    def across(values: np.ndarray) -> list[float]:
        return list(np.interp(values, x_ticks[[0, -1]], [_LEFT, _RIGHT]).round(1))

    def up(values: np.ndarray) -> list[float]:
        return list(np.interp(values, y_ticks[[0, -1]], [_BOTTOM, _TOP]).round(1))

    low, high = (list(zip(across(x), up(e), strict=True)) for e in ends or (y, y))
    return Curve(
        title,
        description,
        list(zip(across(x), up(y), strict=True)),
        low + high[::-1] if ends else [],
        list(zip(across(x_ticks), (f"{t:,.0f}" for t in x_ticks), strict=True)),
        list(zip(up(y_ticks), (f"{round(t, 6):,g}" for t in y_ticks), strict=True)),
    )


@pages.get("/")
def overview() -> Any:
    """Show the progress as it stands, and the latest results."""
    latest = site().latest
    with site().team.step(write=False) as step:
        is_fresh, progress = latest.refresh(step), step.progress()
        assignments, now = step.assignments, time.time()
        n_owned_events = int((site().team.view.stored.whole.owned == 1).sum())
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
        curves=_curves_of(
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
            for queued in _still_live(results)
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
        case = step.assignments.cases.get(row)
        stored = site().team.view.stored
        owned = int(stored.whole.owned[stored.positions([row])[0]])
        instructions = step.instructions
    results = site().latest.results
    queued = [q for q in _still_live(results) if q.row == row]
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


def _still_live(results: Results | None) -> list[QueuedRow]:
    """Return the latest queue, less the rows that have since been retired or erased."""
    queue = (results and results.queue) or []
    return list(
        compress(queue, site().team.view.stored.are_live([q.row for q in queue]))
    )


def _tell(row: int) -> Message:
    try:
        site().team.tell_unasked(
            g.person.name, row, chosen_label(), text(), number("entry", 0)
        )
    except CampaignError as error:
        return Message.not_saved(error)
    return Message(f"The label for {site().cards.id_of(row)} was saved.")

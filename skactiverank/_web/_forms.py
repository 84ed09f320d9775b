"""Reading what a form sent, and answering it."""

from dataclasses import dataclass
from typing import Any

from flask import abort, render_template, request

from skactiverank._study import SKIPPED
from skactiverank._web._site import LONGEST_NOTE, site

LABELS = {"event": 1, "other": 0, "skip": SKIPPED}
_LARGEST_NUMBER = 10**9


@dataclass(frozen=True)
class Message:
    """What a page says of the form that led to it."""

    text: str
    is_refusal: bool = False

    @classmethod
    def not_saved(cls, error: Exception) -> "Message":
        """Say why nothing was changed."""
        return cls(f"Not saved. {error}", is_refusal=True)


def page(template: str, message: Message | None = None, **values: Any) -> Any:
    """Render a page, with a status that tells a refusal from a success."""
    status = 409 if message and message.is_refusal else 200
    return render_template(f"{template}.html", message=message, **values), status


def number(name: str, default: int | None = None) -> int:
    """Return a field that holds a count."""
    value = request.values.get(name, type=int) if name in request.values else default
    if value is None or not 0 <= value <= _LARGEST_NUMBER:
        abort(400, f"The field {name!r} must be a whole number from 0 to a billion.")
    return value


def pool_row(row: int | None = None) -> int:
    """Return a row of the pool, by default the form's."""
    row = number("row") if row is None else row
    if row >= site().team.view.stored.pool.n_rows:
        abort(404, "The pool has no such row.")
    return row


def chosen_label() -> int:
    """Return the code of the label whose button was pressed."""
    if (label := LABELS.get(request.form.get("do", ""))) is None:
        abort(400, "The form names no label.")
    return label


def text(name: str = "note", longest: int = LONGEST_NOTE) -> str:
    """Return a field of free text."""
    value = request.form.get(name, "").replace("\r\n", "\n").strip()
    if len(value) > longest:
        abort(400, f"The {name} may have at most {longest:,} characters.")
    return value


@dataclass(frozen=True)
class Paged:
    """One page of a long list."""

    items: list[Any]
    number: int
    n_pages: int
    n_before: int
    n_items: int

    @classmethod
    def of(cls, items: list[Any], size: int = 50) -> "Paged":
        """Return the page that the request names."""
        n_pages = max(-(-len(items) // size), 1)
        shown = min(max(number("page", 1), 1), n_pages)
        start = (shown - 1) * size
        return cls(items[start : start + size], shown, n_pages, start, len(items))

"""What every page of one server shares: its state, its forms and its lists."""

import ipaddress
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from flask import abort, current_app, render_template, request

from skactiverank._campaign import Team
from skactiverank._study._ledger import SKIPPED
from skactiverank._web._links import Links, Person
from skactiverank._web._results import LatestResults, QueuedRow, Writer
from skactiverank._web._rounds import RoundOpener
from skactiverank._web._rows import RowCards
from skactiverank._web._words import Words

LONGEST_NOTE = 2_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

_LABELS = {"event": 1, "other": 0, "skip": SKIPPED}
_LARGEST_NUMBER = 10**9


@dataclass
class Address:
    """Where the server listens, and where browsers find it if that is elsewhere."""

    host: str = "127.0.0.1"
    port: int = 0
    public_url: str | None = None

    def __post_init__(self) -> None:
        if self.public_url is None:
            return
        parts = urlsplit(self.public_url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError(
                "--url must be the address that browsers use, such as "
                f"https://labels.example.org; got {self.public_url!r}."
            )

    @property
    def url(self) -> str:
        """What every link starts with."""
        if self.public_url is not None:
            return self.public_url.rstrip("/")
        host = socket.gethostname() if self.is_every_interface else self.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def is_every_interface(self) -> bool:
        """Whether it listens on all of the machine's addresses."""
        return self.host in ("0.0.0.0", "::")

    @property
    def is_private(self) -> bool:
        """Whether links stay on this machine, or travel encrypted."""
        return self.host in _LOOPBACK or self.url.startswith("https:")

    def answers_to(self, name: str) -> bool:
        """Say whether a host's name is ours. A foreign one may have been pointed here."""
        if name in (*_LOOPBACK, self.host.lower(), urlsplit(self.url).hostname):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self.is_every_interface


@dataclass
class Site:
    """One campaign, its people, and the work that is done for it in the background."""

    team: Team
    links: Links
    address: Address
    downloads: Mapping[str, Writer] = field(default_factory=dict)
    """By the name of the file."""

    def __post_init__(self) -> None:
        self.cards = RowCards(self.team.view)
        self.words = Words(*map(str, self.team.spellings))
        self.queue_editions: dict[str, list[QueuedRow]] = {}
        self.rounds = RoundOpener(self.team)
        self.latest = LatestResults(self.team.campaign.path)

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.rounds.close()
        self.latest.close()

    def warm_up(self) -> None:
        """Start both workers, and have rows ready."""
        reading = threading.Thread(target=self.latest.warm_up, daemon=True)
        reading.start()
        self.rounds.begin(only_if_due=True)
        self.rounds.wait()
        reading.join()

    def link_of(self, person: Person) -> str:
        """Return someone's secret link."""
        return f"{self.address.url}/join/{person.secret}"


def site() -> Site:
    """Return the site that the current request is for."""
    found: Site = current_app.extensions["site"]
    return found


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
    """Return the number of a row of the pool, by default the form's."""
    row = number("row") if row is None else row
    if site().team.view.stored.positions([min(row, _LARGEST_NUMBER)])[0] < 0:
        abort(404, "The pool has no such row. It may have been retired.")
    return row


def chosen_label() -> int:
    """Return the code of the label whose button was pressed."""
    if (label := _LABELS.get(request.form.get("do", ""))) is None:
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

"""What every page of one server shares: its state, its forms, and who gets in."""

import ipaddress
import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from werkzeug import Response

from skactiverank._campaign import Team
from skactiverank._study._ledger import SKIPPED
from skactiverank._web._background import LatestResults, RoundOpener
from skactiverank._web._links import Links, Person, is_same
from skactiverank._web._rows import RowCards

LONGEST_NOTE = 2_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Writer = Callable[[Path, Path], None]
"""Writes something of the campaign at the first path to the second."""

LABELS = {"event": 1, "other": 0, "skip": SKIPPED}
_LARGEST_NUMBER = 10**9

LARGEST_REQUEST = 2**17
_COOKIE, _COOKIE_SECONDS = "skactiverank", 30 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_LINK = (
    "These pages open only with your personal link, so open that again. If it leads "
    "here, it has been renewed: ask the campaign's owner for the new one."
)

pages = Blueprint("access", __name__)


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


@pages.get("/")
def front_door() -> Response:
    """Show nothing."""
    abort(403, _NO_LINK)


@pages.get("/join/<secret>")
def join(secret: str) -> Response:
    """Move a link's secret into a cookie, and out of the address bar."""
    if (person := site().links.holder_of(secret)) is None:
        abort(403, _NO_LINK)
    return welcome(person, "owner.overview" if person.is_owner else "labelling.label")


def welcome(person: Person, endpoint: str) -> Response:
    """Send someone to one of their pages, with their cookie."""
    response = redirect(url_for(endpoint, folder=person.folder), 303)
    response.set_cookie(
        _COOKIE,
        person.secret,
        max_age=_COOKIE_SECONDS,
        path=f"{request.script_root}/{person.folder}/",
        secure=site().address.url.startswith("https:"),
        httponly=True,
        samesite="Lax",  # Strict would drop it when the link is opened from webmail
    )
    return response


@pages.before_app_request
def guard() -> None:
    """Refuse a request unless its host, its cookie and its form are all ours."""
    if not site().address.answers_to(_host_name(request.headers.get("Host", ""))):
        abort(400, "This server does not answer to that name. Its owner can add --url.")
    if request.blueprint in (None, "access"):  # a link, a static file or no page at all
        return
    assert request.view_args is not None
    person = site().links.holder_of(request.cookies.get(_COOKIE, ""))
    if person is None or person.folder != request.view_args.pop("folder"):
        abort(403, _NO_LINK)
    g.person = person
    if request.blueprint != "labelling" and not person.is_owner:
        abort(403, "This page is for the campaign's owner.")
    if request.method == "POST" and not (
        _is_same_origin() and is_same(person.form_token, request.form.get("token", ""))
    ):
        abort(403, "This form did not come from the campaign's own pages.")


@pages.app_url_defaults
def in_own_folder(endpoint: str, values: dict[str, str]) -> None:
    """Keep links within the pages of whoever reads them."""
    if "person" in g and endpoint.partition(".")[0] not in ("static", "access"):
        values.setdefault("folder", g.person.folder)


@pages.after_app_request
def restrict(response: Response) -> Response:
    """Let a page load, run and send nothing but what this server has."""
    response.headers.update(_HEADERS)
    return response


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_same_origin() -> bool:
    if (source := request.headers.get("Sec-Fetch-Site")) is not None:
        return source == "same-origin"
    ours = request.headers["Host"], urlsplit(site().address.url).netloc
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2] in ours

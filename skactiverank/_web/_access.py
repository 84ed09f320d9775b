"""Who gets in: a link becomes a cookie, and every request is checked."""

from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, abort, g, redirect, request, url_for
from werkzeug import Response

from skactiverank._web._links import Person, is_same
from skactiverank._web._site import site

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


@pages.get("/")
def front_door() -> Response:
    """Show nothing."""
    abort(403, _NO_LINK)


@pages.get("/join/<secret>", strict_slashes=False)
def join(secret: str) -> Response:
    """Move a link's secret into a cookie, and out of the address bar."""
    if (person := site().links.holder_of(secret)) is None:
        abort(403, _NO_LINK)
    return welcome(person, "owner.overview" if person.is_owner else "labelling.label")


def welcome(person: Person, endpoint: str, **query: Any) -> Response:
    """Send someone to one of their pages, with their cookie."""
    response = redirect(url_for(endpoint, folder=person.folder, **query), 303)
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
    if response.location:  # behind a proxy, only the browser knows the scheme
        target = urlsplit(response.location)._replace(scheme="", netloc="")
        response.location = target.geturl()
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

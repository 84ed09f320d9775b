"""The application, and the server that runs it."""

import logging
import math
import socket
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import waitress
from flask import Flask, render_template
from werkzeug.exceptions import HTTPException

from skactiverank._campaign import LONGEST_INSTRUCTIONS
from skactiverank._web import _access, _labelling, _managing, _owner, _queue, _reviewing
from skactiverank._web._pool import day_name
from skactiverank._web._site import LONGEST_NOTE, Address, Site
from skactiverank.exceptions import CampaignError

_SPARE_THREADS = 8
_CONNECTIONS = 500
_LARGEST_REQUEST = 2**17


class Server:
    """Listens from the moment that it is made, so that a taken port is known at once."""

    def __init__(self, address: Address) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server(
                (address.host, address.port), family=family
            )
        except OSError as error:
            raise OSError(
                f"Cannot listen on {address.host}, port {address.port}: {error.strerror}. "
                "Choose another --port or --host."
            ) from None
        address.port = self._socket.getsockname()[1]

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self, site: Site) -> None:
        """Answer requests until Ctrl-C."""
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        waitress.create_server(
            create_app(site),
            sockets=[self._socket],
            threads=_SPARE_THREADS + len(site.links.people),
            connection_limit=_CONNECTIONS,
            max_request_body_size=_LARGEST_REQUEST,
            url_prefix=urlsplit(site.address.url).path,
            ident="skactiverank",
        ).run()


def create_app(site: Site) -> Flask:
    """Return the pages of one campaign."""
    app = Flask(
        __name__,
        template_folder="_templates",
        static_folder="_static",
        static_url_path="/static",
    )
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    app.extensions["site"] = site
    for module in (_access, _labelling, _owner, _queue, _reviewing, _managing):
        app.register_blueprint(module.pages)
    app.register_error_handler(HTTPException, _refusal)
    for kind in (OSError, CampaignError):
        app.register_error_handler(kind, _failure)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        count="{:,.0f}".format,
        amount=lambda value: f"{value:,.2f}".removesuffix(".00"),
        ago=_ago,
        day=day_name,
        moment=lambda t: datetime.fromtimestamp(t, UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )
    app.jinja_env.tests["nan"] = math.isnan
    app.jinja_env.globals.update(
        site=site,
        words=site.words,
        longest_note=LONGEST_NOTE,
        longest_instructions=LONGEST_INSTRUCTIONS,
    )
    return app


def _refusal(error: HTTPException) -> Any:
    page = render_template("refusal.html", title=error.name, why=error.description)
    return page, error.code


def _failure(error: Exception) -> Any:
    """Say that the file cannot be used. The cause may name paths, so it is only logged."""
    logging.getLogger("skactiverank").error("A request failed: %r", str(error))
    why = "The server cannot use the campaign's file. Its terminal says why."
    return render_template("refusal.html", title="Unavailable", why=why), 503


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if (n := int(seconds // size)) > 0:
            return f"{n} {unit}{'s' * (n > 1)} ago"
    return "just now"

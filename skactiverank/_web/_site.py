"""What every page of one running server shares."""

import ipaddress
import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from flask import current_app

from skactiverank._campaign import Team
from skactiverank._web._latest_results import LatestResults
from skactiverank._web._links import Links, Person
from skactiverank._web._round_opener import RoundOpener
from skactiverank._web._rows import RowCards

LONGEST_NOTE = 2_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Writer = Callable[[Path, Path], None]
"""Writes something of the campaign at the first path to the second."""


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

"""The secret links. They are kept beside the campaign, so a copy of it lets nobody in."""

import hashlib
import hmac
import json
import secrets
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from skactiverank._base._safe_writes import written_whole
from skactiverank._campaign import Team, check_labeller

OWNER = "owner"
_VERSION = 1


@dataclass(frozen=True)
class Person:
    """Someone who has a link."""

    name: str
    secret: str

    @property
    def is_owner(self) -> bool:
        """Whether the owner's pages are theirs."""
        return self.name == OWNER

    @property
    def folder(self) -> str:
        """The start of their pages' paths, so that one browser can hold two links."""
        return self._derived("folder")[:10]

    @property
    def form_token(self) -> str:
        """What their own pages send with every form."""
        return self._derived("form")

    def _derived(self, purpose: str) -> str:
        key = self.secret.encode()
        return hmac.new(key, purpose.encode(), hashlib.sha256).hexdigest()


class Links:
    """Who gets in: the owner, and the labellers who were named last."""

    def __init__(self, team: Team) -> None:
        campaign = team.campaign.path
        self.path = campaign.with_name(f"{campaign.name}.links")
        self._lock = threading.Lock()
        with team.step() as step:
            self._identity = step.identity()
        self._secrets, self._labellers = _read(self.path, self._identity)

    @property
    def people(self) -> list[Person]:
        """The owner, and then the labellers."""
        return [Person(n, self._secrets[n]) for n in (OWNER, *self._labellers)]

    @property
    def left_out(self) -> list[str]:
        """Earlier labellers, whose links work again once they are named again."""
        return [n for n in self._secrets if n not in (OWNER, *self._labellers)]

    def admit(self, names: Iterable[str], renewed: Iterable[str] = ()) -> None:
        """Let in these labellers and no others; with no name, the same as last time."""
        labellers = [check_labeller(name) for name in names]
        folded = [name.casefold() for name in (OWNER, *labellers)]
        for number, name in enumerate(labellers, 1):
            if name.casefold() in folded[:number]:
                raise ValueError(
                    f"The name {name!r} is taken. Give each labeller a name of their own, "
                    f"and not {OWNER!r}."
                )
        with self._lock:
            labellers = labellers or self._labellers
            new = {name: _new_secret() for name in (OWNER, *labellers)}
            self._save(_with_renewed(new | self._secrets, renewed), labellers)

    def renew(self, name: str) -> Person:
        """Give someone a new link. The old one stops working."""
        with self._lock:
            self._save(_with_renewed(self._secrets, [name]), self._labellers)
            return Person(name, self._secrets[name])

    def holder_of(self, secret: str) -> Person | None:
        """Return whose link this is."""
        return next((p for p in self.people if is_same(p.secret, secret)), None)

    def _save(self, by_name: dict[str, str], labellers: list[str]) -> None:
        contents = {
            "version": _VERSION,
            "campaign": self._identity,
            "secrets": by_name,
            "labellers": labellers,
        }
        with written_whole(self.path, overwrite=True) as draft:
            draft.chmod(0o600)
            draft.write_text(json.dumps(contents, indent=2), encoding="ascii")
        self._secrets, self._labellers = by_name, labellers


def is_same(secret: str, offered: str) -> bool:
    """Compare in a time that tells nothing of the secret."""
    return hmac.compare_digest(secret.encode(), offered.encode(errors="replace"))


def _new_secret() -> str:
    return secrets.token_hex(16)  # chat tools leave a last _ or - out of a link


def _with_renewed(by_name: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    new = {name: _new_secret() for name in names}
    for name in sorted(new.keys() - by_name.keys()):
        raise ValueError(
            f"{name!r} has no link to renew. Name one of: {', '.join(by_name)}."
        )
    return by_name | new


def _read(path: Path, identity: str) -> tuple[dict[str, str], list[str]]:
    """Return the secrets and the labellers, unless they were another campaign's."""
    if not path.exists():
        return {}, []
    try:
        contents = json.loads(path.read_bytes())
        if contents["version"] != _VERSION:
            raise ValueError
        if contents["campaign"] != identity:
            return {}, []
        return dict(contents["secrets"]), list(contents["labellers"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{path} should hold this campaign's links, but cannot be read. Move it "
            "away, and everyone gets a new link."
        ) from None

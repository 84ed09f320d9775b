"""What the pages call a campaign's two labels."""

from dataclasses import dataclass

from skactiverank._study._ledger import SKIPPED

_CODES = ("true", "false", "yes", "no", "y", "n", "t", "f")


@dataclass(frozen=True)
class Words:
    """The labels as the campaign spells them. One such as 1 or yes says nothing alone."""

    other: str
    event: str

    @property
    def keys(self) -> tuple[str, str]:
        """The key of each label, the event's last."""
        both = self.other, self.event
        return both if set(both) <= set("0123456789") else ("0", "1")

    @property
    def events(self) -> str:
        """What rows are likely to be."""
        return self.event if _is_word(self.event) else "events"

    def named(self, label: int | None) -> str:
        """Return an answer's code in words."""
        if label not in (0, 1):
            return "cannot label" if label == SKIPPED else "open"
        own, role = (self.event, "event") if label else (self.other, "no event")
        return own if _is_word(own) else f"{role} ({own})"


def _is_word(label: str) -> bool:
    return any(map(str.isalpha, label)) and label.casefold() not in _CODES

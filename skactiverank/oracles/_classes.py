"""The user's two label values, and which of them is the event."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SKIP = -1
_UNKNOWN: Any = object()
RECODED = (
    " cross_val_predict, CalibratedClassifierCV, VotingClassifier and the like recode y as "
    "0 and 1 before the ranker sees it. Inside one of them, leave out pos_label and "
    "classes, and pass y as True for the event, such as y == 'bad'."
)


class LabelError(ValueError):
    """A value is neither of the two classes."""


class UnknownEventError(LabelError):
    """A value may be a class, but nothing says whether it is the event."""


def plain(value: Any) -> Any:
    """Return a Python scalar; 1.0 becomes 1, since one gap turns integers to floats."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_missing(value: Any) -> bool:
    """Say whether a value is None, NaN or NA."""
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


class Classes:
    """Codes labels as 1 for the event and 0 for the rest, learning the pair as it goes.

    `guess_event` lets the greater of two given classes be the event whatever they
    are. Without it, only 0/1, -1/1 and booleans need no `pos_label`.
    """

    def __init__(self, classes: Any, pos_label: Any, guess_event: bool) -> None:
        if pos_label is not None and (np.ndim(pos_label) or is_missing(pos_label)):
            raise ValueError(f"pos_label must be one label; got {pos_label!r}.")
        self._event = _UNKNOWN if pos_label is None else plain(pos_label)
        self._event_was_named = pos_label is not None
        self._other = _UNKNOWN
        self._pair = None if classes is None else _check_pair(classes)
        if self._pair is None:
            return
        low, high = map(plain, self._pair)
        if pos_label is None:
            if not guess_event and (high != 1 or low not in (0, -1)):
                raise ValueError(_needs_pos_label(high))
            self._event = high
        if self._event not in (low, high):
            raise ValueError(
                f"pos_label={pos_label!r} is not one of the classes, {low!r} and {high!r}."
                + RECODED * ((low, high) == (0, 1))
            )
        self._other = low if self._event == high else high

    def code(self, value: Any) -> int:
        """Return 1, 0 or `SKIP`, or raise a `LabelError`."""
        if is_missing(value):
            return SKIP
        value = plain(value)
        if not isinstance(value, str | Real):
            raise LabelError(
                f"{value!r} is not a label. Use numbers, booleans or text."
            )
        if value in (self._event, self._other):
            return int(value == self._event)
        if isinstance(value, float):
            raise LabelError(
                f"{value!r} looks like a probability or a score. Give the class "
                "itself, such as 0 or 1."
            )
        if self._event is _UNKNOWN and value == 1:
            self._event = value
            return 1
        if self._other is not _UNKNOWN:
            if self._pair is None and self._event_was_named:
                raise UnknownEventError(
                    f"{value!r} is a third class, after {self._other!r} and "
                    f"{self._event!r}. Name the true two with classes=[...], so that the "
                    "mistaken answer can be told from the rest."
                )
            event = 1 if self._event is _UNKNOWN else self._event
            raise LabelError(
                f"{value!r} is a third class, after {self._other!r} and {event!r}. Only "
                "binary classification is supported. Use None for a row with no label."
            )
        self._check_could_be_other(value)
        self._other = value
        return 0

    def _check_could_be_other(self, value: Any) -> None:
        if str(value).strip().casefold() == str(self._event).casefold():
            raise UnknownEventError(
                f"{value!r} is spelled almost like the event, {self._event!r}. Give "
                "pos_label as the answers spell it, or name both with classes=[...]."
            )
        if not self._event_was_named and value not in (0, -1):
            raise UnknownEventError(_needs_pos_label(value))
        if self._event_was_named and isinstance(value, str) != isinstance(
            self._event, str
        ):
            raise UnknownEventError(
                f"{value!r} and pos_label={self._event!r} are of different types. Give "
                "pos_label as the oracle spells it."
            )

    @property
    def pair(self) -> NDArray[Any]:
        """Both classes, sorted. One that never showed is inferred from the other."""
        if self._pair is not None:
            return self._pair
        event, other = self.event, self._other
        if other is _UNKNOWN:
            other = (
                f"not {event}" if isinstance(event, str) else type(event)(event != 1)
            )
        return np.array(sorted([event, other]))

    @property
    def minus_one_was_passed_over(self) -> bool:
        """Whether the labels are -1 and 1, and nobody said that 1 is the event."""
        return not self._event_was_named and bool(self._other == -1)

    @property
    def other_is_guessed(self) -> bool:
        """Whether the non-event's spelling is unknown, and only a placeholder."""
        return self._other is _UNKNOWN and isinstance(self._event, str)

    @property
    def by_code(self) -> NDArray[Any]:
        """Both classes, the event last."""
        pair = self.pair
        return pair if plain(pair[1]) == self.event else pair[::-1]

    @property
    def event(self) -> Any:
        """The class that ranks point at."""
        if self._event is not _UNKNOWN:
            return self._event
        return True if isinstance(self._other, bool) else 1


def _check_pair(classes: Any) -> NDArray[Any]:
    values = list(classes) if np.ndim(classes) == 1 else []
    mixed = len({isinstance(value, str) for value in values}) > 1
    if (
        len(values) != 2
        or mixed
        or any(map(is_missing, values))
        or values[0] == values[1]
    ):
        raise ValueError(
            f"classes must be two different labels of one type; got {classes!r}. Only "
            "binary classification is supported."
        )
    return np.sort(np.asarray(classes))


def _needs_pos_label(example: Any) -> str:
    return (
        f"With labels such as {example!r}, nothing says which class is the event. "
        "Set pos_label to it; only 0/1, -1/1 and booleans need none."
    )

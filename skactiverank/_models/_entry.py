"""Reading a value of a model file as what it must be."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._models._container import UnfitError

T = TypeVar("T")

MOST_COLUMNS = 2**24


@dataclass(frozen=True)
class Entry:
    """A value, and where it is in the document. In a shape, None is any length."""

    value: Any
    place: str = "model"

    def __getitem__(self, name: str) -> "Entry":
        self.must(isinstance(self.value, dict) and name in self.value, f"hold {name}")
        return Entry(self.value[name], f"{self.place}.{name}")

    def must(self, holds: Any, what: str) -> None:
        """Refuse the file unless something holds."""
        if not holds:
            raise UnfitError(f"{self.place} must {what}")

    def items(self, most: int = MOST_COLUMNS, least: int = 0) -> list["Entry"]:
        """Return the entries of a list."""
        fits = isinstance(self.value, list) and least <= len(self.value) <= most
        self.must(fits, f"be a list of {least:,} to {most:,} entries")
        return [Entry(v, f"{self.place}[{k}]") for k, v in enumerate(self.value)]

    def optional(self, read: Callable[["Entry"], T]) -> T | None:
        """Read it, unless it is null."""
        return None if self.value is None else read(self)

    def text(self) -> str:
        """Return a string."""
        self.must(isinstance(self.value, str), "be text")
        return str(self.value)

    def texts(self, size: int | None = None) -> list[str]:
        """Return a list of strings."""
        items = self.items() if size is None else self.items(size, size)
        return [item.text() for item in items]

    def one_of(self, choices: Collection[str]) -> Any:
        """Return one of some words."""
        self.must(self.text() in choices, f"be one of {', '.join(choices)}")
        return self.value

    def flag(self) -> bool:
        """Return true or false."""
        self.must(isinstance(self.value, bool), "be true or false")
        return bool(self.value)

    def whole(self, low: int = 0, end: int = 2**63) -> int:
        """Return an integer from `low` to below `end`."""
        fits = type(self.value) is int and low <= self.value < end
        self.must(fits, f"be a whole number from {low} to {end - 1}")
        return int(self.value)

    def among(self, listed: Sequence[T]) -> T:
        """Return the thing that this entry refers to by number."""
        return listed[self.whole(0, len(listed))]

    def number(self) -> float:
        """Return a finite number."""
        fits = type(self.value) in (int, float) and math.isfinite(self.value)
        self.must(fits, "be a number")
        return float(self.value)

    def reals(self, *shape: int | None) -> Floats:
        """Return an array of floats, which may be NaN or infinite."""
        return self._array("f", shape)

    def floats(self, *shape: int | None) -> Floats:
        """Return an array of finite floats."""
        self.must(np.isfinite(values := self.reals(*shape)).all(), "be finite")
        return values

    def rising(self, *shape: int | None) -> Floats:
        """Return an array of floats that never fall along its last axis."""
        values = self.reals(*shape)
        in_order = (values[..., :-1] <= values[..., 1:]).all()
        self.must(in_order and not np.isnan(values).any(), "be in rising order")
        return values

    def ints(self, *shape: int | None, low: int = 0, end: Any = 2**63 - 1) -> Ints:
        """Return an array of integers from `low` to below `end`, which is broadcast."""
        values = self._array("i", shape)
        self.must(((low <= values) & (values < end)).all(), "be within its range")
        return values

    def distinct(self, size: int | None = None, low: int = 0) -> Ints:
        """Return one or more integers that rise strictly."""
        values = self.ints(size, low=low)
        self.must(values.size and (np.diff(values) > 0).all(), "be in rising order")
        return values

    def _array(self, kind: str, shape: tuple[int | None, ...]) -> Any:
        array = self.value
        self.must(
            isinstance(array, np.ndarray)
            and (array.dtype.kind, array.ndim) == (kind, len(shape))
            and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)),
            f"be {'floats' if kind == 'f' else 'integers'} of shape {shape}",
        )
        return array


def optional(write: Callable[[T], Any], value: T | None) -> Any:
    """Write a value, unless it is None."""
    return None if value is None else write(value)

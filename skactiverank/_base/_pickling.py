"""Pickles that name only public classes, so that moving code never breaks one.

A public object pickles under its public name, with a version. The private objects that
it holds become plain data: a name that never changes, and their fields.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

PICKLE_FORMAT = 3
FORMAT_KEY = "_pickle_format"
_PART = "skactiverank part"
T = TypeVar("T")

PARTS: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def pickled_as(name: str) -> Callable[[type[T]], type[T]]:
    """Let a private class be pickled as this name and its fields, which are the format."""

    def listed(part: type[T]) -> type[T]:
        PARTS[name], _NAMES[part] = part, name
        return part

    return listed


def public(module: str) -> Callable[[type[T]], type[T]]:
    """Make pickles name a class by the public module that exports it."""

    def moved(exported: type[T]) -> type[T]:
        exported.__module__ = module
        return exported

    return moved


class PlainState:
    """Pickles a public object's attributes as versioned plain data."""

    def __getstate__(self) -> dict[str, Any]:
        return {**_mapped(vars(self), _as_plain, {}), FORMAT_KEY: PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.pop(FORMAT_KEY, 1)) != PICKLE_FORMAT:
            raise ValueError(
                f"This was pickled in format {version}, and this version reads format "
                f"{PICKLE_FORMAT}. "
                + (
                    "Upgrade skactiverank."
                    if version > PICKLE_FORMAT
                    else "Open it with skactiverank.upgrade_pickle."
                )
            )
        vars(self).update(_mapped(state, _from_plain, {}))


def _mapped(
    value: Any, convert: Callable[[Any, Any], Any], done: dict[int, Any]
) -> Any:
    """Convert all that containers hold. What is held twice stays one object."""
    if id(value) not in done:

        def inner(held: Any) -> Any:
            return _mapped(held, convert, done)

        if type(value) in (list, tuple):
            result = type(value)(map(inner, value))
        elif type(value) is dict and _PART not in value:
            result = {name: inner(held) for name, held in value.items()}
        else:
            result = convert(value, inner)
        done[id(value)] = value, result  # keeping the value keeps its id taken
    return done[id(value)][1]


def _as_plain(value: Any, inner: Callable[[Any], Any]) -> Any:
    if (name := _NAMES.get(type(value))) is None:
        return value
    kept = [f.name for f in fields(value)] if is_dataclass(value) else vars(value)
    return {_PART: name, **{key: inner(getattr(value, key)) for key in kept}}


def _from_plain(value: Any, inner: Callable[[Any], Any]) -> Any:
    if type(value) is not dict:
        return value
    held = {key: inner(x) for key, x in value.items() if key != _PART}
    # None of the class's own code runs.
    part: object = object.__new__(PARTS[value[_PART]])
    vars(part).update(held)
    return part

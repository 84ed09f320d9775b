"""Writing to the terminal, where users' text must stay text."""

import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console

# Control codes move the cursor or recolour the screen, and the rest reverse the text.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(value: Any) -> str:
    """Return a value as text that cannot pass for further lines of output."""
    return str(value).replace("\n", "\\n")


def say(text: Any = "", error: bool = False, end: str = "\n") -> None:
    """Print text with its control codes spelled out, in whatever the stream can encode."""
    stream = sys.stderr if error else sys.stdout
    safe = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))
    encoding = stream.encoding or "utf-8"
    encodable = safe.encode(encoding, "backslashreplace").decode(encoding)
    print(encodable, end=end, file=stream, flush=True)


def say_json(value: Any) -> None:
    """Print strict JSON, with null for NaN."""
    print(json.dumps(_without_nan(value), indent=2, allow_nan=False))


@contextmanager
def working(message: str) -> Iterator[None]:
    """Show a spinner, on a terminal only."""
    with Console(stderr=True).status(message):
        yield


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value

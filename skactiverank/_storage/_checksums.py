"""A table's checksum: the CRC-32 of its rows as a JSON list, in decimal digits."""

import json
import zlib
from typing import Any


def checksum(rows: list[Any]) -> bytes:
    """Return the checksum of a whole table."""
    return str(zlib.crc32(_as_json(rows))).encode()


def extended(before: bytes, rows: list[Any], was_empty: bool) -> bytes:
    """Return a table's checksum once these rows follow, without reading the others."""
    if was_empty:
        return checksum(rows)
    if not rows:
        return before
    more = b", " + _as_json(rows).removeprefix(b"[")
    return str(zlib.crc32(more, _without_closing_bracket(int(before)))).encode()


def _without_closing_bracket(crc: int) -> int:
    """Undo a CRC's last step, which shifts it by a byte and mixes in that byte alone."""
    shifted = (crc ^ zlib.crc32(b"]", low) for low in range(256))
    return next(rest << 8 | low for low, rest in enumerate(shifted) if rest < 2**24)


def _as_json(rows: list[Any]) -> bytes:
    return json.dumps(rows, default=repr).encode()

"""Categories that another program has spelled its own way: RENT, 2139, 3.0, TRUE."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints

# Long enough for any code, and short enough to be exact in a Decimal's 28 digits.
_NUMBER = re.compile(r"[+-]?(\d{1,20}(\.\d{0,8})?|\.\d{1,8})")
_TRUTHS = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


def find_levels(levels: Sequence[str], names: pd.Index) -> Ints:
    """Return each name's position among the levels, or -1.

    A name that is no level takes the one level that could have been respelled as it.
    """
    return _find(levels, map(_essence, levels), names, str)


def find_hashed_levels(hashes: Sequence[str], names: pd.Index) -> Ints:
    """Return what `find_levels` would, from the `hashed` levels."""
    pairs = [both.partition(" ") for both in hashes]
    return _find([p[0] for p in pairs], (p[2] for p in pairs), names, _digest)


def hashed(level: str) -> str:
    """Return what recognises a level, in any spelling, without showing it."""
    return f"{_digest(level)} {_digest(_essence(level))}"


def first_and_their_rivals(levels: Sequence[str], n: int) -> tuple[str, ...]:
    """Return the first n levels, and the later ones that sway which names find them."""
    meanings = [_TRUTHS.get(essence, essence) for essence in map(_essence, levels)]
    taken = {"0", "1", *meanings[:n]}
    return tuple(v for v, m in zip(levels, meanings, strict=True) if m in taken)


def _find(
    levels: Sequence[str],
    essences: Iterable[str],
    names: pd.Index,
    written: Callable[[str], str],
) -> Ints:
    found = pd.Index(levels).get_indexer(pd.Index(map(written, names), dtype=object))
    if (unseen := found < 0).any():
        known = pd.Series(essences, dtype=object)
        new = pd.Series([written(_essence(n)) for n in names[unseen]], dtype=object)
        truths = {written(word): written(truth) for word, truth in _TRUTHS.items()}
        # "N" is a region or a grade, unless the pool has both a yes and a no.
        if set(truths.values()) <= set(known.replace(truths)):
            known, new = known.replace(truths), new.replace(truths)
        alone = known.drop_duplicates(keep=False)
        found[unseen] = np.append(alone.index, -1)[pd.Index(alone).get_indexer(new)]
    return np.asarray(found)


def _essence(name: str) -> str:
    """Drop what spreadsheets and databases change: case, spaces and a number's zeros."""
    text = " ".join(unicodedata.normalize("NFC", name).split()).casefold()
    return f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else text


def _digest(text: str) -> str:
    """Hash some text. Saved models depend on this, so it never changes."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]

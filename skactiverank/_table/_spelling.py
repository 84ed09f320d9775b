"""Categories that another program has spelled its own way: RENT, 2139, 3.0, TRUE."""

import re
import unicodedata
from collections.abc import Sequence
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
    found = pd.Index(levels).get_indexer(names)
    if (unseen := found < 0).any():
        known = pd.Series(map(_essence, levels), dtype=object)
        new = pd.Series(map(_essence, names[unseen]), dtype=object)
        # "N" is a region or a grade, unless the pool has both a yes and a no.
        if {"0", "1"} <= set(known.replace(_TRUTHS)):
            known, new = known.replace(_TRUTHS), new.replace(_TRUTHS)
        alone = known.drop_duplicates(keep=False)
        found[unseen] = np.append(alone.index, -1)[pd.Index(alone).get_indexer(new)]
    return np.asarray(found)


def _essence(name: str) -> str:
    """Drop what spreadsheets and databases change: case, spaces and a number's zeros."""
    text = " ".join(unicodedata.normalize("NFC", name).split()).casefold()
    return f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else text

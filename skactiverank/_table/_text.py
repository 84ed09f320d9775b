"""Decide whether a column of text holds booleans, numbers or dates.

Files and data frames both ask here, and differ only in the spellings that they accept.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._table._strings import Text, text_array

Readings = dict[str, np.ndarray]
"""Values, with NaN or NaT where unfit, by convention: "." or "dmy", say; "" is any."""
Reader = Callable[[Text], Readings]

_SAMPLE = 1000
_TRUTHS = {"true": 1.0, "false": 0.0}
_LOOSE_TRUTHS = _TRUTHS | {"yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}


@dataclass(frozen=True)
class Verdict:
    """What some text holds.

    Attributes
    ----------
    kind : str
        The first kind that fits every word, or else "text".
    readings : dict
        The values under each convention that fits.
    misfits : dict
        For each kind that was tried in full and failed, which words it cannot read.
    """

    kind: str
    readings: Readings = field(default_factory=dict)
    misfits: dict[str, np.ndarray] = field(default_factory=dict)


def type_text(
    words: Text, counts: np.ndarray, readers: Mapping[str, Reader]
) -> Verdict:
    """Try each kind in turn on a column's distinct words.

    `counts` says how many rows hold each word. One that no row holds need not fit.
    """
    misfits = {}
    for kind, read in readers.items():
        if len(readers) > 1 and len(words) > _SAMPLE:
            sample = read(words[:_SAMPLE]).values()
            if all(pd.isna(values).mean() > 0.9 for values in sample):
                continue
        readings = read(words)
        unfit = {key: pd.isna(v) & (counts > 0) for key, v in readings.items()}
        if fitting := {key: readings[key] for key in unfit if not unfit[key].any()}:
            first, *others = fitting.values()
            agree = others and np.array_equal(first, others[0], equal_nan=True)
            return Verdict(kind, {"": first} if agree else fitting)
        misfits[kind] = min(unfit.values(), key=lambda flags: counts[flags].sum())
    return Verdict("text", misfits=misfits)


def read_booleans(text: Text, loose: bool) -> Readings:
    """Read true and false as 1 and 0; if `loose`, also yes, no, 1 and 0."""
    truths = _LOOSE_TRUTHS if loose else _TRUTHS
    found = pc.index_in(pc.utf8_lower(text), value_set=text_array(list(truths)))
    return {"": np.asarray(pa.array(list(truths.values())).take(found))}

"""Telling free text from names and codes, and cutting it into words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._base._arrays import Floats

# Stored models depend on all that a `Script` does, so none of it ever changes.
_READ_CHARACTERS = 5000
_N_BUCKETS = 2**22
_DIGITS = re.compile(r"\d")
_ASCII_TERM = re.compile(r"[a-z]+|0+|[^\w\s]")
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Hebrew, Arabic and Syriac may be written with their vowels or without. The rest here
# only shape letters.
_OPTIONAL = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670"
    "\u06d6-\u06ed\u0730-\u074a\u00ad\u0640\u200c\u200d\ufe0f]"
)
# Tibetan and Ethiopic part their words with a sign.
_SEPARATORS = re.compile("[\u0f0b\u1361]")

COMPOSED = "composed"
"""The convention of text that reads alike in every Unicode form."""

_JUDGED_VALUES = 1000
# The mean number of words from which values count as text. The more they repeat, the
# likelier they are to be the names of categories, and the longer they must be.
_WORDS_IF_UNIQUE, _WORDS_IF_OFTEN_NEW, _WORDS_IF_REPEATED = 2.5, 4.0, 6.0
_UNIQUE_SHARE, _OFTEN_NEW_SHARE = 0.8, 0.1


@dataclass(frozen=True)
class Script:
    """A way to read text."""

    marks: str
    """The accents and vowel signs that belong to a word, though `\\w` leaves them out."""
    composes: bool

    @property
    def letter(self) -> str:
        """The pattern of one character of a word."""
        return rf"(?:[^\W\d_{_UNSPACED}{self.marks}]|[{self.marks}])"

    def read(self, values: pd.Series) -> pd.Series:
        """Return the start of each cell as text, and "" for a missing one."""
        cells = zip(
            values.to_numpy(dtype=object), values.isna().to_numpy(), strict=True
        )
        texts = ("" if gap else str(cell) for cell, gap in cells)
        texts = (_composed(text) if self.composes else text for text in texts)
        return pd.Series([text[:_READ_CHARACTERS] for text in texts], dtype=object)

    def lengths(self, values: pd.Series) -> Floats:
        """Return the number of characters that are read in each cell, or NaN if missing."""
        return np.where(values.isna(), np.nan, [len(t) for t in self.read(values)])

    def count_terms(self, texts: pd.Series | pd.Index) -> sparse.csr_array:
        """Count words, signs and numbers. Numbers of as many digits are one term."""
        from sklearn.feature_extraction.text import HashingVectorizer

        any_term = re.compile(rf"[{_UNSPACED}]|{self.letter}+|\d+|[^\w\s]")

        def terms(text: str) -> list[str]:
            text = _DIGITS.sub("0", text.casefold())
            return (_ASCII_TERM if text.isascii() else any_term).findall(text)

        hasher = HashingVectorizer(
            analyzer=terms, n_features=_N_BUCKETS, alternate_sign=False, norm=None
        )
        return sparse.csr_array(hasher.transform(texts))


@cache
def script(convention: str = COMPOSED) -> Script:
    """Return how a column of this convention is read. Only stored ones have none."""
    if convention != COMPOSED:
        return Script("\u0300-\u036f\u0900-\u0963\u0980-\u0dff", composes=False)
    signs = (c for c in map(chr, range(2**16)) if unicodedata.category(c)[0] == "M")
    return Script(re.sub(f"[{_UNSPACED}]", "", "".join(signs)), composes=True)


def _composed(text: str) -> str:
    if text.isascii():
        return text
    return _SEPARATORS.sub(" ", _OPTIONAL.sub("", unicodedata.normalize("NFKC", text)))


def is_free_text(values: pd.Series) -> bool:
    """Say whether shuffled cells, none missing, are phrases that share some words."""
    cells = values.to_numpy(dtype=object)
    if np.mean([isinstance(cell, str) for cell in cells]) < 0.5:
        return False
    counts = script().read(values).value_counts(sort=False)
    phrases = words_in(counts.index[:_JUDGED_VALUES].to_series())
    alone = np.sum(counts == 1) / len(values)
    if alone >= _UNIQUE_SHARE:
        enough = _WORDS_IF_UNIQUE
    elif alone >= _OFTEN_NEW_SHARE:
        enough = _WORDS_IF_OFTEN_NEW
    else:
        enough = _WORDS_IF_REPEATED
    # Words that every value has, as in "customer number 17", say nothing.
    uses = pd.Series([word for words in phrases for word in set(words)]).value_counts()
    return bool(
        np.mean([len(words) for words in phrases]) >= enough
        and uses.between(2, len(phrases) - 1).any()
    )


def words_in(values: pd.Series) -> list[list[str]]:
    """Return each cell's words. Numbers, codes and addresses are none."""
    letter = script().letter
    word = re.compile(
        rf"[{_UNSPACED}]{{2}}"
        rf"|(?<![^\s(\"“]){letter}(?:['’-]?{letter})+(?=[^\w\s]*(?:\s|$))"
    )
    return [word.findall(text.lower()) for text in script().read(values)]

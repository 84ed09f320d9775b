"""An oracle that never pays for a row twice."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_flag, check_optional_count
from skactiverank.oracles._answers import (
    MiscountError,
    Oracle,
    Piece,
    Question,
    answer_pieces,
    as_objects,
)
from skactiverank.oracles._store import Store, to_json


class CachedOracle:
    """Save each answer to a file as it arrives, and never ask for it again.

    After a crash or Ctrl-C, the same `fit` replays the saved answers and goes on
    from where it stopped. If the ranker has no `random_state`, it takes the seed
    that this file was first used with, so that it asks the same rows.

    The file knows the rows that its labels were bought for. A `fit` or `evaluate` whose
    ids or positions now name other rows is refused before any label is bought.

    Parameters
    ----------
    oracle : callable
        Takes an array of ids and returns their labels. If it is a generator that
        yields one label at a time, each is saved before the next is asked for.
    path : str or path-like
        The SQLite file. It is created if it does not exist.
    chunk_size : int, optional
        The most ids to pass in one call, and so the most that an interruption can
        cost. By default, a whole batch.
    check_rows : bool, default=True
        False takes the ids on trust, for rows whose values change between fits.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank.oracles import CachedOracle
    >>> def analyst(ids):
    ...     print("asked about", ids.tolist())
    ...     return ids % 2
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     oracle = CachedOracle(analyst, pathlib.Path(folder, "labels.db"))
    ...     oracle([4, 7]), oracle([7, 9])
    asked about [4, 7]
    asked about [9]
    ([0, 1], [1, 1])
    """

    def __init__(
        self,
        oracle: Oracle,
        path: str | os.PathLike[str],
        *,
        chunk_size: int | None = None,
        check_rows: bool = True,
    ) -> None:
        if not callable(oracle):
            raise TypeError(f"oracle must be callable; got {type(oracle).__name__}.")
        self.oracle = oracle
        self.path = Path(path).expanduser().absolute()
        self.chunk_size = check_optional_count("chunk_size", chunk_size)
        self.check_rows = check_flag("check_rows", check_rows)
        self._store = Store(self.path)

    def __repr__(self) -> str:
        return f"CachedOracle({self.oracle!r}, {str(self.path)!r})"

    def __call__(self, ids: ArrayLike) -> list[Any]:
        """Return the labels for `ids`, in order, buying only those not yet saved.

        Parameters
        ----------
        ids : array-like of shape (n_rows,)
            The rows to label.

        Returns
        -------
        list
            None stands for a row that the oracle skipped.
        """
        where, distinct = pd.factorize(np.asarray(ids))
        labels = np.empty(distinct.size, dtype=object)
        for positions, values in self._pieces(Question(distinct), Counter()):
            labels[positions] = values
        return list(pd.Series(labels[where]).replace({np.nan: None}).tolist())

    def labels(self) -> pd.Series:
        """Return every saved label, without skips. Nothing is bought.

        Returns
        -------
        pandas.Series
            By id. Of an id that was asked about several times, its first label.
        """
        saved = self._store.first_labels()
        ids = pd.Index(
            [json.loads(key) for key in saved], name="id", tupleize_cols=False
        )
        return pd.Series(list(saved.values()), ids, name="label")

    def _pieces(
        self,
        question: Question,
        times_asked: Counter[str],
        usable: Callable[[Any], bool] = lambda label: True,
        before_buying: Callable[[], None] = lambda: None,
    ) -> Iterator[Piece]:
        """Yield saved labels, then bought ones.

        `times_asked` makes a repeated id a fresh draw. A saved value that is not
        `usable` was the oracle's mistake, and is asked for again.
        """
        keys = []
        for name in map(to_json, pd.Index(question.ids).tolist()):
            keys.append((name, times_asked[name]))
            times_asked[name] += 1
        saved = {
            i: label for i, label in self._store.load(keys).items() if usable(label)
        }
        yield np.array(list(saved), dtype=np.int64), as_objects(saved.values())
        unsaved = np.setdiff1d(np.arange(len(keys)), list(saved))
        if unsaved.size:
            before_buying()
        size = self.chunk_size or len(keys) or 1
        for start in range(0, unsaved.size, size):
            chunk = unsaved[start : start + size]
            try:
                for positions, labels in answer_pieces(
                    self.oracle, question.take(chunk)
                ):
                    try:
                        self._store.save([keys[i] for i in chunk[positions]], labels)
                    finally:
                        # Even if the disk is full, the caller gets what was paid for.
                        yield chunk[positions], labels
            except MiscountError as error:
                error.positions = chunk
                self._store.discard(keys[i] for i in chunk)
                raise

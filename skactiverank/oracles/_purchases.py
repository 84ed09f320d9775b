"""One fit's dealings with its oracle, and the record of what it paid for."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Bools, Ints
from skactiverank._tables._source import Table
from skactiverank.exceptions import OracleError, RankingWarning
from skactiverank.oracles._answers import (
    MiscountError,
    Oracle,
    Piece,
    Question,
    answer_pieces,
)
from skactiverank.oracles._cached import CachedOracle
from skactiverank.oracles._classes import SKIP, Classes, LabelError, UnknownEventError
from skactiverank.oracles._store import KnownPool, to_json


class Purchases:
    """Asks the oracle about rows, and codes its answers as 1, 0 or `SKIP`."""

    def __init__(
        self,
        oracle: Oracle,
        classes: Classes,
        unlabelled: Bools,
        sample_ids: NDArray[Any] | None,
        table: Table | None,
    ) -> None:
        if not callable(oracle):
            raise TypeError(
                "oracle must be a callable that takes an array of ids and returns their "
                f"labels; got {type(oracle).__name__}. Pass known labels as y."
            )
        n_rows, index = unlabelled.size, None if table is None else table.index
        self._oracle, self._classes, self._unlabelled = oracle, classes, unlabelled
        self._has_bought = False
        self._sample_ids, self._index = sample_ids, index
        self._index_hides_ids = (
            sample_ids is None
            and index is not None
            and index.dtype.kind in "iu"
            and bool(((index >= 0) & (index < n_rows)).any())
        )
        self._times_asked: Counter[str] = Counter()
        self._paid: list[pd.Series] = []
        self._known: KnownPool | None = None
        if isinstance(oracle, CachedOracle) and table is not None:
            if sample_ids is None:
                _check_same_size(oracle, n_rows)
            if oracle.check_rows:
                self._known = KnownPool(oracle._store, table, sample_ids)

    def ids(self, rows: Ints) -> NDArray[Any]:
        """Return the ids that the oracle knows these rows by."""
        return rows if self._sample_ids is None else self._sample_ids[rows]

    def buy(self, rows: Ints) -> Ints:
        """Return the coded labels of `rows`."""
        if self._known is not None:
            self._known.mark(rows)
        labels = None if self._index is None else self._index[rows]
        question = Question(self.ids(rows), labels, self._index_hides_ids)
        answer = np.full(rows.size, None, dtype=object)
        try:
            for positions, values in self._pieces(question):
                answer[positions] = values
        except MiscountError as error:
            answer[error.positions] = None
            raise
        finally:
            where, distinct = distinct_answers(answer)
            usable = [self._usable(value) for value in distinct]
            kept = np.array([*usable, False])[where]
            self._paid.append(pd.Series(answer[kept], question.ids[kept], dtype=object))
        try:
            return np.array([*map(self._classes.code, distinct), SKIP])[where]
        except LabelError as error:
            message = f"The oracle's answer cannot be used. {error}"
            raise OracleError(message, answer.tolist()) from None

    def paid(self) -> pd.Series:
        """Return every label received so far, by id."""
        labels = pd.concat(self._paid) if self._paid else pd.Series([], dtype=object)
        return labels.infer_objects().rename("label").rename_axis("id")

    def _pieces(self, question: Question) -> Iterator[Piece]:
        if isinstance(self._oracle, CachedOracle):
            return self._oracle._pieces(
                question, self._times_asked, self._usable, self._warn_of_unused_labels
            )
        return answer_pieces(self._oracle, question)

    def _warn_of_unused_labels(self) -> None:
        """Before the first purchase, say if cached labels were passed over."""
        assert isinstance(self._oracle, CachedOracle)
        if self._has_bought:
            return
        self._has_bought, saved = True, self._oracle.labels().index
        unused = saved[
            [to_json(key) not in self._times_asked for key in saved.tolist()]
        ]
        if not unused.size:
            return
        if n_unused := unused.isin(self.ids(np.flatnonzero(self._unlabelled))).sum():
            ids = "range(len(X))" if self._sample_ids is None else "sample_ids"
            warnings.warn(
                f"{self._oracle.path} holds {n_unused:,} labels that this fit has not "
                "asked for, and it is about to buy others. Other settings, or another "
                "version, choose other rows. To use them for free, pass them as owned: "
                f"fit(X, y=oracle.labels().reindex({ids}).to_numpy(), oracle=oracle).",
                RankingWarning,
                stacklevel=6,
            )

    def _usable(self, value: Any) -> bool:
        """Say whether a value is a label or a skip, or would be one given `pos_label`."""
        try:
            self._classes.code(value)
        except LabelError as error:
            return isinstance(error, UnknownEventError)
        return True


def resumable_seed(oracle: Any, seed: int) -> int:
    """Return the seed that the oracle's cache was first used with, if it has one."""
    if isinstance(oracle, CachedOracle):
        return int(oracle._store.fact("seed", seed))
    return seed


def distinct_answers(answer: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Return the distinct values, and where each answer is in them; -1 for a skip."""
    try:
        where, distinct = pd.factorize(answer)
    except TypeError:  # lists or dicts, which the caller goes on to refuse
        return np.where(pd.isna(answer), -1, np.arange(answer.size)), answer
    return where, distinct


def _check_same_size(oracle: CachedOracle, n_rows: int) -> None:
    saved = oracle._store.fact("n_rows", n_rows)
    if saved != n_rows:
        raise ValueError(
            f"{oracle.path} holds labels by row position for a pool of {saved:,} rows, "
            f"and this pool has {n_rows:,}. Use another file for another pool. If these "
            "rows are part of that pool, or extend it, pass their positions in it as "
            "sample_ids."
        )

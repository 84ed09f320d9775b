"""Matching what an oracle returns to the rows that it was asked about."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Ints
from skactiverank.exceptions import OracleError

Oracle = Callable[[NDArray[Any]], Any]
Piece = tuple[Ints, NDArray[Any]]
"""Positions within a question, and the labels for them."""

_CONTRACT = (
    "Return one label per id, in the order asked, or a mapping from id to label."
)


class MiscountError(OracleError):
    """The answer has the wrong length, so no label in it can be tied to a row."""

    positions: Ints | slice = slice(None)
    """The rows of the question that this concerns."""


@dataclass(frozen=True)
class Question:
    """The rows that an oracle is asked about."""

    ids: NDArray[Any]
    row_labels: pd.Index | None = None
    """The same rows' entries in the index of X."""
    index_hides_ids: bool = False
    """Whether the ids are positions that could be taken for entries of that index."""

    def take(self, positions: Ints) -> "Question":
        """Return the question about some of the rows."""
        labels = None if self.row_labels is None else self.row_labels[positions]
        return Question(self.ids[positions], labels, self.index_hides_ids)


def answer_pieces(oracle: Oracle, question: Question) -> Iterator[Piece]:
    """Call the oracle and yield its labels as they arrive.

    Labels that can be tied to rows are yielded before any error is raised.
    """
    try:
        answer = oracle(question.ids.copy())
        if isinstance(answer, Iterator):
            yield from _from_stream(answer, question.ids.size)
            return
    except OracleError:
        raise
    except Exception as error:
        raise OracleError(f"The oracle raised {error!r}.") from error
    if isinstance(answer, pd.DataFrame) and answer.shape[1] == 1:
        answer = answer.iloc[:, 0]
    if isinstance(answer, Mapping):
        yield from _from_mapping(answer, question)
    elif isinstance(answer, pd.Series):
        yield from _from_series(answer, question)
    else:
        yield _in_order(answer, question.ids.size)


def as_objects(values: Any) -> NDArray[Any]:
    """Return a flat object array, even if the values are themselves sequences."""
    return np.fromiter(values, dtype=object)


def _miscount(n_labels: int, n_rows: int, answer: Any) -> MiscountError:
    return MiscountError(
        f"The oracle returned {n_labels} labels for {n_rows} rows. {_CONTRACT}", answer
    )


def _from_stream(stream: Iterator[Any], n: int) -> Iterator[Piece]:
    received = []
    for position, label in enumerate(stream):
        received.append(label)
        if position == n:
            raise MiscountError(
                f"The oracle yielded more labels than the {n} asked for. {_CONTRACT}",
                received,
            )
        yield np.array([position]), as_objects([label])
    if len(received) < n:
        raise _miscount(len(received), n, received)


def _in_order(answer: Any, n: int) -> Piece:
    if np.ma.isMaskedArray(answer):
        values = np.array(answer.tolist(), dtype=object)
    else:
        values = np.asarray(answer, dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 and not (n == 1 and np.isscalar(answer)):
        got = (
            f"an array of shape {values.shape}"
            if values.ndim
            else type(answer).__name__
        )
        raise OracleError(
            f"The oracle returned {got} for {n} rows. {_CONTRACT}", answer
        )
    if values.size != n:
        raise _miscount(values.size, n, answer)
    return np.arange(n), values.reshape(n)


def _from_mapping(answer: Mapping[Any, Any], question: Question) -> Iterator[Piece]:
    ids = pd.Index(question.ids).tolist()
    if len(set(ids)) < len(ids):
        raise OracleError(
            "With repeat_queries=True an id can be asked twice in one batch, and a "
            "mapping holds one label for it. Return a list, in the order asked.",
            answer,
        )
    given = np.array([key in answer for key in ids])
    yield np.flatnonzero(given), as_objects(answer[key] for key in ids if key in answer)
    if not given.all():
        raise OracleError(
            f"The oracle's mapping lacks {(~given).sum()} of the {len(ids)} ids asked "
            f"for, such as {ids[given.argmin()]!r}. Give each a label, or None to skip it.",
            answer,
        )


def _from_series(answer: pd.Series, question: Question) -> Iterator[Piece]:
    ids, n = pd.Index(question.ids), question.ids.size
    shown, values = answer.index.tolist(), answer.to_numpy(dtype=object)
    names = [] if question.row_labels is None else [question.row_labels]
    if any(shown == name.tolist() for name in names):
        yield np.arange(n), values
        return
    if shown == ids.tolist():
        if question.index_hides_ids:
            raise OracleError(
                "The ids are row positions, but X has an integer index of its own, and "
                "the oracle's Series is indexed by the ids. After y[ids] or y.loc[ids], "
                "these labels belong to other rows: use y.iloc[ids], or pass "
                "sample_ids=X.index. If they are right, return answer.to_numpy().",
                answer,
            )
        yield np.arange(n), values
        return
    # A fresh 0, 1, 2, ... index names no rows, unless those are the rows asked.
    fresh = shown == list(range(n))
    for name in [*names, ids]:
        if (
            name.is_unique
            and answer.index.is_unique
            and set(shown) <= set(name.tolist())
        ):
            if fresh:
                raise OracleError(
                    f"The oracle was asked about rows 0 to {n - 1} in shuffled order, and "
                    "returned a Series indexed 0, 1, 2, ... That may be the order asked "
                    "or the table's. Return a list or a mapping from id to label.",
                    answer,
                )
            yield name.get_indexer(answer.index), values
            if len(shown) < n:
                raise OracleError(str(_miscount(len(shown), n, answer)), answer)
            raise OracleError(
                "The oracle returned a Series whose index shows the rows in another "
                "order than they were asked. Reorder it, as in answer.loc[ids], or "
                "return a mapping from id to label.",
                answer,
            )
    if len(shown) == n and not fresh:
        raise OracleError(
            f"The oracle returned a Series whose index ({shown[0]!r}, ...) shows other "
            f"rows than those asked for ({ids.tolist()[0]!r}, ...). If its values are in "
            "the order asked, return answer.to_numpy(). If it looks rows up by your own "
            "ids, pass those to fit as sample_ids.",
            answer,
        )
    yield _in_order(answer, n)

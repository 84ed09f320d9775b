"""The one interface of every scorer: fit, score, explain, write and read."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._base._streams import Stream
from skactiverank._models._blend._groups import make_folds
from skactiverank._models._blend._logistic import LogisticFit
from skactiverank._models._container import Entry, packed, unpacked
from skactiverank._models._parts import through
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._written_columns import ColumnList, read_column
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._held_out import on_final_scale
from skactiverank._tables._columns import Column
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table

EXTREME = 16.0
"""Log-odds stay within this, where a float can still tell their probabilities apart."""

_FINAL_FOLDS, _QUICK_FOLDS = 10, 3
_SCALE_ROWS = 1000
_SCORED_AT_ONCE = 50_000
_MOST_SCORERS = 4
# Matrix products round differently for different batch shapes. Dropping the last
# digits keeps a row's cell and rank independent of the rows scored with it.
DECIMALS = 9

Splitter = Callable[[Table], tuple[Floats, float]]
"""Gives each row's part for each column, and the log-odds from which they are measured."""
S = TypeVar("S", bound="Scorer")


def squeeze(wanted: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Keep the values that fit a range, and press the rest into its margins, in order."""
    margin = np.minimum((high - low) / 10, 0.05)
    inside = np.clip(wanted, low + margin, high - margin)
    return np.asarray(
        inside + margin * (wanted - inside) / (1 + np.abs(wanted - inside))
    )


class Scorer:
    """A fitted model of the event's log-odds.

    A new kind sets `kind`, implements the methods that raise here, and is decorated with
    `register`. It is then fitted for `estimator=kind`.
    """

    kind: ClassVar[str]
    """Its name in files, which never changes."""
    is_code: ClassVar[bool] = False
    """Whether it runs the user's own code, which can be neither stored nor seen into.

    Nothing is assumed of such a scorer's scale. Any other's log-odds are about right.
    """
    is_points: ClassVar[bool] = False
    """Whether its parts are published as they are, centred on the pool.

    Only a straight line can then calibrate it, and frozen cells keep its order.
    """
    is_calibrated: bool = False

    @classmethod
    def is_asked_for_by(cls, estimator: Any) -> bool:
        """Say whether a ranker's `estimator` stands for this kind."""
        return isinstance(estimator, str) and estimator == cls.kind

    @classmethod
    def check(cls, trainer: "Trainer", pool: Pool) -> None:
        """Refuse what would fail, and say what it will not see, before any label."""

    @classmethod
    def fit(
        cls, trainer: "Trainer", pool: Pool, known: LabelledRows, final: bool
    ) -> "Fit":
        """Fit on these labels and the pool's earlier ones, which hold both classes.

        A fit that is not `final` only chooses rows, and may be quicker. If it leaves
        `held_out` empty, that is worked out from folds where it is needed.
        """
        raise NotImplementedError

    def decision_function(self, X: Any) -> Floats:
        """Return each row's finite log-odds, whatever its gaps and the other rows."""
        raise NotImplementedError

    def splitter(self, positions: Ints, background: Any) -> Splitter:
        """Return what splits rows' log-odds among the columns at these positions."""
        raise NotImplementedError

    def write(self, writer: "ScorerWriter") -> dict[str, Any]:
        """Return plain values and arrays, from which `read` makes the same scorer."""
        raise NotImplementedError

    @classmethod
    def read(cls, entry: Entry, reader: "ScorerReader") -> "Scorer":
        """Rebuild it, refusing whatever `write` cannot have written."""
        raise NotImplementedError

    @property
    def follows_respelling(self) -> bool:
        """Whether it knows a category that is spelled in another way."""
        return False

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of no event and of the event."""
        return np.asarray(expit(self.decision_function(X)[:, None] * [-1, 1]))

    def with_held_out(self, scores: Floats, rows: Ints, held_out: Floats) -> Floats:
        """Return its scores of a pool, with those of the rows that it saw made fair."""
        fair = scores.copy()
        fair[rows] = held_out
        return fair

    def along(self, shift: float, scale: float) -> "Scorer":
        """Return it calibrated by a line, whose `scale` is positive."""
        return Calibrated(self, Calibration.line(shift, scale))

    @property
    def inner(self) -> "Scorer":
        """The scorer without its calibration."""
        return self

    def positions(self, schema: Schema) -> Ints:
        """Return the places in X of the columns that can be reasons."""
        return np.unique([column.position for column in schema.columns])

    def background(self, sample: Table) -> Any:
        """Return what `splitter` must know of the pool. It may hold no row."""

    def write_background(self, background: Any) -> Any:
        """Return that as plain values and arrays."""
        return background

    def read_background(self, entry: Entry, positions: Ints) -> Any:
        """Read what `write_background` wrote."""
        return entry.value

    def shown(self, classes: NDArray[Any], event: Any) -> Any:
        """Return what users get as `estimator_`, given their sorted classes."""
        return self

    def doubts(self, rows: Table, y: Ints) -> Iterator[str]:
        """Yield the ways in which the labels speak against its settings."""
        yield from ()

    def exposure(self) -> str | None:
        """Say what its written form gives away of single rows, if anything."""
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


KINDS: dict[str, type[Scorer]] = {}


def register(scorer: type[S]) -> type[S]:
    """Let rankers fit a kind of scorer, and campaigns, model files and pickles hold it."""
    KINDS[scorer.kind] = scorer
    return pickled_as(f"{scorer.kind} scorer")(scorer)


def kind_for(estimator: Any) -> type[Scorer]:
    """Return the kind that a ranker's `estimator` stands for, or else the user's own."""
    return next(
        (k for k in KINDS.values() if k.is_asked_for_by(estimator)), KINDS["own"]
    )


@dataclass(frozen=True)
class Fit:
    """A scorer, and its labelled rows' log-odds from fits that did not see their labels."""

    model: Scorer | None
    """None while the labels hold one class."""
    held_out: Floats | None = None
    rows: Ints | None = None
    """The rows that `held_out` is of."""
    of_rows: Callable[[Ints], Floats] | None = None
    """A quicker way to score rows of the pool that it was fitted on."""
    logistic: LogisticFit | None = None
    """The default scorer's logistic member, which the choice of rows need not fit again."""

    def held_out_by_row(self, pool: Pool) -> Floats:
        """Return each row's held-out log-odds, or NaN if it has none."""
        scores = np.full(pool.n_rows, np.nan)
        if self.held_out is not None:
            scores[self.rows] = self.held_out
        return scores

    def scores(self, pool: Pool, rows: Ints | None = None) -> Floats:
        """Return the scorer's log-odds for some rows, or all; with no scorer, zeros."""
        listed = np.arange(pool.n_rows) if rows is None else rows
        if self.model is None or not listed.size:
            return np.zeros(listed.size)
        if self.of_rows is not None:
            parts = np.array_split(listed, -(-listed.size // _SCORED_AT_ONCE))
            return np.concatenate([self.of_rows(part) for part in parts])
        return self.model.decision_function(
            pool.table if rows is None else pool.table.take(rows)
        )


@dataclass(frozen=True)
class Trainer:
    """Fits the scorer that a ranker's `estimator` stands for."""

    estimator: Any
    n_jobs: int | None
    event: Any
    """The user's label for the event, by which a model that is already fitted is read."""
    varied: bool = False
    """Whether the default scorer's final fit grows trees of several shapes."""

    def check(self, pool: Pool) -> None:
        """Try what can be tried before labels are bought."""
        kind_for(self.estimator).check(self, pool)

    def fit(self, pool: Pool, known: LabelledRows, final: bool) -> Fit:
        """Fit, with held-out scores only if they cost nothing."""
        if not pool.can_train(known.y):
            return Fit(None)
        return kind_for(self.estimator).fit(self, pool, known, final)

    def fit_held_out(self, pool: Pool, known: LabelledRows, final: bool) -> Fit:
        """Fit, and score each labelled row without its own label if that can be done."""
        fit = self.fit(pool, known, final)
        if fit.model is None or fit.held_out is not None or known.y.size < 2:
            return fit
        n_folds = _FINAL_FOLDS if final else _QUICK_FOLDS
        with suppress(ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the fit on all labels has given them
            held_out = self._out_of_fold(fit.model, pool, known, n_folds)
            return replace(fit, held_out=held_out, rows=known.rows)
        return fit  # it cannot do without a fold, which loses no ranking

    def _out_of_fold(
        self, whole: Scorer, pool: Pool, known: LabelledRows, n_folds: int
    ) -> Floats | None:
        rng = Stream.FOLDS.generator(pool.seed, known.y.size)
        folds = make_folds(known.y, pool.groups_among(known.rows), n_folds, rng)
        # Each fit of the user's code has a scale of its own, which a few other rows show.
        others = np.setdiff1d(rng.integers(pool.n_rows, size=_SCALE_ROWS), known.rows)
        rescaled = whole.is_code and others.size >= _SCALE_ROWS // 10
        by_whole = Fit(whole).scores(pool, others if rescaled else others[:0])
        scores = np.empty(known.y.size)
        for held in (folds == fold for fold in np.unique(folds)):
            if (fit := self.fit(pool, known.where(~held), final=True)).model is None:
                return None
            scores[held] = fit.scores(pool, known.rows[held])
            if rescaled:
                scores[held] = on_final_scale(
                    scores[held], fit.scores(pool, others), by_whole
                )
        return scores


@register
@dataclass(frozen=True, repr=False)
class Calibrated(Scorer):
    """A scorer whose log-odds are brought to the pool's event rates, in the same order."""

    model: Scorer
    calibration: Calibration
    kind = "calibration"
    is_calibrated: bool = field(default=True, init=False)

    @classmethod
    def is_asked_for_by(cls, estimator: Any) -> bool:
        return False

    def decision_function(self, X: Any) -> Floats:
        return self.calibrated(self.model.decision_function(X))

    def calibrated(self, scores: Floats) -> Floats:
        """Return what becomes of some of the scorer's log-odds."""
        return squeeze(self.calibration(scores), -EXTREME, EXTREME)

    @property
    def inner(self) -> Scorer:
        return self.model

    def splitter(self, positions: Ints, background: Any) -> Splitter:
        return followed_by(self.model.splitter(positions, background), self.calibrated)

    def shown(self, classes: NDArray[Any], event: Any) -> Any:
        own = self.model.shown(classes, event)
        return self if own is self.model else own

    def write(self, writer: "ScorerWriter") -> dict[str, Any]:
        return {"of": writer.number(self.model), **vars(self.calibration)}

    @classmethod
    def read(cls, entry: Entry, reader: "ScorerReader") -> Self:
        scores = entry["scores"].rising(None)
        curve = Calibration(scores, entry["log_odds"].rising(scores.size))
        return cls(entry["of"].among(reader.scorers), curve)

    def __repr__(self) -> str:
        return repr(self.model)


def followed_by(split: Splitter, curve: Callable[[Floats], Floats]) -> Splitter:
    """Return the splitter of a rising function of the log-odds."""

    def curved(table: Table) -> tuple[Floats, float]:
        parts, base = split(table)
        return through(curve, base, parts), float(curve(np.array(base)))

    return curved


@dataclass
class ScorerWriter:
    """Numbers a document's scorers and columns, so that each is written once."""

    columns: ColumnList = field(default_factory=ColumnList)
    beside_pool: bool = False
    """Whether the document is kept with the rows, and so has nothing to withhold."""
    _scorers: list[Scorer] = field(default_factory=list)
    _written: list[dict[str, Any]] = field(default_factory=list)

    def number(self, scorer: Scorer) -> int:
        """Return a scorer's number, writing it if it is new."""
        if not any(scorer is known for known in self._scorers):
            self._written.append({"kind": scorer.kind, **scorer.write(self)})
            self._scorers.append(scorer)
        return [known is scorer for known in self._scorers].index(True)

    def written(self) -> dict[str, Any]:
        """Return the two lists, once everything that refers to them is written."""
        return {"scorers": self._written, "columns": self.columns.written()}


@dataclass
class ScorerReader:
    """What a `ScorerWriter` listed, for a table of `n_columns`."""

    n_columns: int
    columns: list[Column]
    scorers: list[Scorer]

    @classmethod
    def of(cls, document: Entry, n_columns: int) -> Self:
        """Read the lists in a document."""
        columns = [read_column(item, n_columns) for item in document["columns"].items()]
        reader = cls(n_columns, columns, [])
        kinds = [name for name, kind in KINDS.items() if not kind.is_code]
        for item in document["scorers"].items(_MOST_SCORERS):
            reader.scorers.append(KINDS[item["kind"].one_of(kinds)].read(item, reader))
        return reader


def scorer_as_bytes(scorer: Scorer) -> NDArray[np.uint8]:
    """Write one scorer by itself, as a model file would."""
    (writer := ScorerWriter(beside_pool=True)).number(scorer)
    return np.frombuffer(packed(writer.written()), np.uint8)


def scorer_from_bytes(data: NDArray[np.uint8], n_columns: int) -> Scorer:
    """Read what `scorer_as_bytes` wrote."""
    return ScorerReader.of(Entry(unpacked(data.tobytes())), n_columns).scorers[-1]

"""The default scorer: a blend, and the encoding that it reads rows through."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._models._blend._fit import fit_blend
from skactiverank._models._blend._model import Blend
from skactiverank._models._blend._reasons import Background, BlendParts
from skactiverank._models._blend._written import (
    read_background,
    read_blend,
    write_background,
    write_blend,
)
from skactiverank._models._container import Entry
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import (
    DECIMALS,
    Fit,
    Scorer,
    ScorerReader,
    ScorerWriter,
    Splitter,
    Trainer,
    register,
)
from skactiverank._models._written_columns import read_schema, write_schema
from skactiverank._quality._held_out import with_held_out
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, as_table
from skactiverank._tables._terms import TermWeights, n_terms


@register
@dataclass(frozen=True, repr=False)
class DefaultScorer(Scorer):
    """The library's own fitted scorer. Its outputs point at the event."""

    schema: Schema
    blend: Blend
    terms: tuple[TermWeights, ...] = ()
    kind = "blend"
    follows_respelling = True

    @classmethod
    def is_asked_for_by(cls, estimator: Any) -> bool:
        return estimator is None

    @classmethod
    def check(cls, trainer: Trainer, pool: Pool) -> None:
        pool.schema.warn_of_losses()

    @classmethod
    def fit(cls, trainer: Trainer, pool: Pool, known: LabelledRows, final: bool) -> Fit:
        blend, held_out, logistic, weights = fit_blend(
            pool.features,
            pool.training_codes(known.rows),
            pool.training_labels(known.y),
            Stream.SCORER.generator(pool.seed, known.y.size),
            final=final,
            n_jobs=trainer.n_jobs,
            varied=trainer.varied,
            groups=pool.training_groups(known.rows),
            terms=pool.training_terms(known.rows),
        )
        terms: tuple[TermWeights, ...] = ()
        if weights is not None and pool.vocabulary is not None:
            weights = pool.vocabulary.bounded(weights)
            terms = pool.vocabulary.by_column(weights)

        def of_rows(rows: Ints) -> Floats:
            added = pool.terms(rows) @ weights if terms else 0.0
            return blend.coded_log_odds(pool.codes(rows), added).round(DECIMALS)

        scorer = cls(pool.schema, blend, terms)
        return Fit(scorer, held_out[: known.y.size], known.rows, of_rows, logistic)

    def decision_function(self, X: Any) -> Floats:
        return as_table(X).map_chunks(self._log_odds).round(DECIMALS)

    def _log_odds(self, rows: Table) -> Floats:
        encoded = self.schema.encode(rows)
        added = sum((term.added(self.schema, rows) for term in self.terms), np.zeros(1))
        return self.blend.log_odds(encoded, added)

    def with_held_out(self, scores: Floats, rows: Ints, held_out: Floats) -> Floats:
        return with_held_out(scores, rows, held_out)

    def positions(self, schema: Schema) -> Ints:
        return np.unique(self.schema.sources)

    def background(self, sample: Table) -> Background:
        return Background.learn(self.blend, self.schema.encode(sample))

    def splitter(self, positions: Ints, background: Background) -> Splitter:
        owners = np.searchsorted(positions, self.schema.sources)
        parts = BlendParts(self.blend, background, owners)

        def split(table: Table) -> tuple[Floats, float]:
            added = np.zeros((table.n_rows, positions.size))
            for term in self.terms:
                place = np.searchsorted(positions, term.column.position)
                added[:, place] = term.added(self.schema, table)
            return parts(self.schema.encode(table), added), parts.base

        return split

    def write(self, writer: ScorerWriter) -> dict[str, Any]:
        return {
            "inputs": write_schema(self.schema, writer.columns),
            **write_blend(self.blend),
            "terms": [
                {"column": writer.columns.number(term.column), "weights": term.weights}
                for term in self.terms
            ],
        }

    @classmethod
    def read(cls, entry: Entry, reader: ScorerReader) -> Self:
        schema = read_schema(entry["inputs"], reader.columns, reader.n_columns)
        terms = []
        for item in entry["terms"].items(reader.n_columns):
            column = item["column"].among(reader.columns)
            item.must(column.position in schema.sources, "be of one of the inputs")
            terms.append(
                TermWeights(column, item["weights"].floats(n_terms(column, schema)))
            )
        return cls(schema, read_blend(entry, schema.sources.size), tuple(terms))

    def write_background(self, background: Background) -> Any:
        return write_background(background)

    def read_background(self, entry: Entry, positions: Ints) -> Background:
        entry.must(
            np.isin(self.schema.sources, positions).all(), "have every input listed"
        )
        return read_background(entry, self.blend)

    def exposure(self) -> str | None:
        if (kernel := self.blend.kernel).averaged:
            return None
        return (
            "An earlier version fitted this scorer, so it holds the rounded values of "
            f"{len(kernel.landmarks)} rows of the pool, and so does the file. For one "
            "without them, fit again with these labels, or use init --from."
        )

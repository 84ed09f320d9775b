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


@register
@dataclass(frozen=True, repr=False)
class DefaultScorer(Scorer):
    """The library's own fitted scorer. Its outputs point at the event."""

    schema: Schema
    blend: Blend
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
        blend, held_out, logistic = fit_blend(
            pool.features,
            pool.training_codes(known.rows),
            pool.training_labels(known.y),
            Stream.SCORER.generator(pool.seed, known.y.size),
            final=final,
            n_jobs=trainer.n_jobs,
            varied=trainer.varied,
            groups=pool.training_groups(known.rows),
        )
        scorer = cls(pool.schema, blend)
        return Fit(
            scorer, held_out[: known.y.size], known.rows, scorer._of_codes, logistic
        )

    def decision_function(self, X: Any) -> Floats:
        scores = as_table(X).map_chunks(
            lambda rows: self.blend.log_odds(self.schema.encode(rows))
        )
        return scores.round(DECIMALS)

    def _of_codes(self, codes: Ints) -> Floats:
        return self.blend.coded_log_odds(codes).round(DECIMALS)

    def with_held_out(self, scores: Floats, rows: Ints, held_out: Floats) -> Floats:
        return with_held_out(scores, rows, held_out)

    def positions(self, schema: Schema) -> Ints:
        return np.unique(self.schema.sources)

    def background(self, sample: Table) -> Background:
        return Background.learn(self.blend, self.schema.encode(sample))

    def splitter(self, positions: Ints, background: Background) -> Splitter:
        owners = np.searchsorted(positions, self.schema.sources)
        parts = BlendParts(self.blend, background, owners)
        return lambda table: (parts(self.schema.encode(table)), parts.base)

    def write(self, writer: ScorerWriter) -> dict[str, Any]:
        return {
            "inputs": write_schema(self.schema, writer.columns),
            **write_blend(self.blend),
        }

    @classmethod
    def read(cls, entry: Entry, reader: ScorerReader) -> Self:
        schema = read_schema(entry["inputs"], reader.columns, reader.n_columns)
        return cls(schema, read_blend(entry, schema.sources.size))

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

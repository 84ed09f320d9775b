"""The scorers of a ranking: the default one, a scorecard, or a calibration of either."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from skactiverank._estimate import Calibration
from skactiverank._model_file._blend import read_blend, write_blend
from skactiverank._model_file._columns import (
    ColumnList,
    read_column,
    read_schema,
    write_column,
    write_schema,
)
from skactiverank._model_file._entry import Entry
from skactiverank._ranking import CalibratedModel, DefaultModel, Model
from skactiverank._scorecard import Card, ScorecardModel
from skactiverank._scorecard._characteristic import Characteristic, Form
from skactiverank._table import Column

_MOST_SCORERS = 4


@dataclass
class ScorerList:
    """Numbers the scorers, so that one that gives both cells and scores is written once."""

    columns: ColumnList
    models: list[Model] = field(default_factory=list)
    written: list[dict[str, Any]] = field(default_factory=list)

    def number(self, model: Model) -> int:
        """Return a scorer's number, writing it if it is new."""
        if not any(model is known for known in self.models):
            self.written.append(self._write(model))
            self.models.append(model)
        return [known is model for known in self.models].index(True)

    def _write(self, model: Model) -> dict[str, Any]:
        if isinstance(model, CalibratedModel):
            return {
                "kind": "calibration",
                "of": self.number(model.model),
                "scores": model.calibration.scores,
                "log_odds": model.calibration.log_odds,
            }
        if isinstance(model, ScorecardModel):
            return _write_scorecard(model)
        assert isinstance(model, DefaultModel)
        inputs = write_schema(model.schema, self.columns)
        return {"kind": "blend", "inputs": inputs, **write_blend(model.scorer)}


def read_scorers(entry: Entry, columns: list[Column], n_columns: int) -> list[Model]:
    """Read what a `ScorerList` wrote."""
    models: list[Model] = []
    for item in entry.items(_MOST_SCORERS):
        kind = item["kind"].one_of(["blend", "scorecard", "calibration"])
        if kind == "blend":
            schema = read_schema(item["inputs"], columns, n_columns)
            models.append(DefaultModel(schema, read_blend(item, schema.sources.size)))
        elif kind == "scorecard":
            models.append(_read_scorecard(item, n_columns))
        else:
            scores = item["scores"].rising(None)
            line = Calibration(scores, item["log_odds"].rising(scores.size))
            models.append(CalibratedModel(item["of"].among(models), line))
    return models


def _write_scorecard(model: ScorecardModel) -> dict[str, Any]:
    return {
        "kind": "scorecard",
        "intercept": model.card.intercept,
        "characteristics": [
            {
                "column": write_column(part.column),
                "form": part.form,
                "edges": part.edges,
                "log_odds": part.log_odds,
                "shares": part.shares,
            }
            for part in model.card.characteristics
        ],
        "directions": np.array(model.signs),
        "names": model.names,
        "names_were_given": model.named,
        "calibrated": model.is_calibrated,
    }


def _read_scorecard(entry: Entry, n_columns: int) -> ScorecardModel:
    parts = []
    for item in entry["characteristics"].items(n_columns):
        log_odds = item["log_odds"].floats(None)
        part = Characteristic(
            read_column(item["column"], n_columns),
            item["form"].one_of(get_args(Form)),
            item["edges"].rising(None),
            log_odds,
            item["shares"].floats(log_odds.size),
        )
        item["log_odds"].must(
            log_odds.size == part.n_slots, "have a value for each slot"
        )
        parts.append(part)
    return ScorecardModel(
        Card(entry["intercept"].number(), tuple(parts)),
        entry["directions"].ints(n_columns, low=-1, end=2).tolist(),
        entry["names"].texts(n_columns),
        entry["names_were_given"].flag(),
        entry["calibrated"].flag(),
    )

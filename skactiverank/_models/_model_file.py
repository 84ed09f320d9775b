"""A ranking as one file with no code and no row. The names written never change."""

import math
import warnings
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skactiverank import __version__
from skactiverank._base._pickling import pickled_as
from skactiverank._base._safe_writes import written_whole
from skactiverank._certificate._summary import Certificate, Unproven
from skactiverank._models import _container, _written_ranking
from skactiverank._models._container import MOST_COLUMNS, Entry, UnfitError, optional
from skactiverank._models._ranking import Ranking
from skactiverank._models._reasons import foreign_code
from skactiverank._models._scorers import ScorerReader, ScorerWriter
from skactiverank._models._written_grades import Grading, read_grading, write_grading
from skactiverank._models._written_ranking import (
    read_cells,
    read_rule,
    write_cells,
    write_rule,
)
from skactiverank._quality._estimate import Estimate
from skactiverank._tables._files._conventions import Conventions
from skactiverank._tables._source import as_table
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import Segments

_FIGURES = (
    "auc",
    "gini",
    "ks",
    "event_rate",
    "average_precision",
    "events_left",
    "value_left",
)
_BAND = ("fpr", "tpr", "lower", "upper")
_CELL_COUNTS = ("n_rows", "n_labels", "n_events")
_CELL_RATES = ("observed_rate", "event_rate", "lower", "upper", "rate_low", "rate_high")

_LABEL_TYPES = {
    "text": "U",
    "object": "O",
    **{name: name for name in ("bool", "float16", "float32", "float64")},
    **{f"{u}int{bits}": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)},
}
# What the libraries underneath raise on contents that make no sense.
_NONSENSE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


def warn_of_exposed_rows(ranking: Ranking, cells: pd.DataFrame | None) -> None:
    """Warn if the file will tell a reader the values of single rows of the pool."""
    exposure = ranking.rule.model and ranking.rule.model.inner.exposure()
    n_alone = 0 if cells is None else (cells["n_rows"] == 1).sum()
    if n_alone and isinstance(getattr(ranking.cells, "partition", None), Segments):
        exposure = (
            f"The file lists each segment's values, and {n_alone:,} of the segments are a "
            "single row. To leave those out, fit on fewer or coarser columns."
        )
    if exposure:
        warnings.warn(exposure, RankingWarning, stacklevel=4)


@pickled_as("Record")
@dataclass(frozen=True, eq=False)
class Record:
    """A fitted ranker's attributes of the same names, or None where it has none."""

    n_labels: int
    stop_reason: str | None
    goal: str | None
    estimate: Estimate | None
    certificate: Certificate | None
    cells: pd.DataFrame | None


def write_record(record: Record) -> dict[str, Any]:
    """Write the record."""
    return {
        "labels": record.n_labels,
        "stop_reason": record.stop_reason,
        "goal": record.goal,
        "estimate": optional(_write_estimate, record.estimate),
        "certificate": optional(_write_certificate, record.certificate),
        "cells": optional(_write_cells, record.cells),
    }


def read_record(entry: Entry) -> Record:
    """Read what `write_record` wrote."""
    return Record(
        entry["labels"].whole(),
        entry["stop_reason"].optional(Entry.text),
        entry["goal"].optional(Entry.text),
        entry["estimate"].optional(_read_estimate),
        entry["certificate"].optional(_read_certificate),
        entry["cells"].optional(_read_cells),
    )


def _write_estimate(estimate: Estimate) -> dict[str, Any]:
    figures = {
        name: [
            _write_figure(value)
            for value in (
                getattr(estimate, name),
                *getattr(estimate, f"{name}_interval"),
            )
        ]
        for name in _FIGURES
    }
    return figures | {
        "roc_band": {name: estimate.roc_band[name].to_numpy(float) for name in _BAND},
        "value_found": _write_figure(estimate.value_found),
        "labels": estimate.n_labels,
        "events": estimate.n_events,
        "why_none": estimate.reason,
        "population": estimate.population,
        "whole_pool": optional(_write_estimate, estimate.whole_pool),
    }


def _read_estimate(entry: Entry) -> Estimate:
    figures: dict[str, Any] = {}
    for name in _FIGURES:
        value, *interval = map(_read_figure, entry[name].items(3, 3))
        figures |= {name: value, f"{name}_interval": tuple(interval)}
    return Estimate(
        **figures,
        roc_band=pd.DataFrame(
            {name: entry["roc_band"][name].reals(None) for name in _BAND}
        ),
        value_found=_read_figure(entry["value_found"]),
        n_labels=entry["labels"].whole(),
        n_events=entry["events"].whole(),
        reason=entry["why_none"].optional(Entry.text),
        population=entry["population"].text(),
        whole_pool=entry["whole_pool"].optional(_read_estimate),
    )


def _write_certificate(certificate: Certificate) -> dict[str, Any]:
    return {
        "attempted": not isinstance(certificate, Unproven),
        "regret_bound": certificate.regret_bound,
        "regret_estimate": _write_figure(certificate.regret_estimate),
        "certified": certificate.certified,
        "epsilon": certificate.epsilon,
        "delta": certificate.delta,
        "target": certificate.target,
        "cells": certificate.n_cells,
        "draws": certificate.n_labels,
        "skipped": certificate.n_skipped,
        "more_labels": certificate.more_labels,
        "notes": certificate.notes,
    }


def _read_certificate(entry: Entry) -> Certificate:
    return (Certificate if entry["attempted"].flag() else Unproven)(
        regret_bound=entry["regret_bound"].number(),
        regret_estimate=_read_figure(entry["regret_estimate"]),
        certified=entry["certified"].flag(),
        epsilon=entry["epsilon"].number(),
        delta=entry["delta"].number(),
        target=entry["target"].one_of(["roc", "auc"]),
        n_cells=entry["cells"].whole(),
        n_labels=entry["draws"].whole(),
        n_skipped=entry["skipped"].whole(),
        more_labels=entry["more_labels"].optional(Entry.whole),
        notes=tuple(entry["notes"].texts()),
    )


def _write_cells(cells: pd.DataFrame) -> dict[str, Any]:
    return {
        "description": cells["description"].tolist(),
        **{name: cells[name].to_numpy("int64") for name in _CELL_COUNTS},
        **{name: cells[name].to_numpy(float) for name in _CELL_RATES},
    }


def _read_cells(entry: Entry) -> pd.DataFrame:
    n = len(descriptions := entry["description"].texts())
    counts = {name: entry[name].ints(n) for name in _CELL_COUNTS}
    rates = {name: entry[name].reals(n) for name in _CELL_RATES}
    return pd.DataFrame({"description": descriptions, **counts, **rates}).rename_axis(
        "cell"
    )


def _write_figure(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else float(value)


def _read_figure(entry: Entry) -> float:
    return math.nan if entry.value is None else entry.number()


@pickled_as("SavedModel")
@dataclass(frozen=True, eq=False)
class SavedModel:
    """All that a model file holds."""

    ranking: Ranking
    classes: NDArray[Any]
    event_is_second: bool
    n_columns: int
    names: list[str] | None
    record: Record
    id_column: str | None = None
    group_column: str | None = None
    conventions: Conventions | None = None
    """These three describe the table of the campaign that it came from, if any."""
    grading: Grading | None = None


def write_model(model: SavedModel, path: Path, overwrite: bool) -> None:
    """Write a model whole or not at all, and only if it can be read back."""
    if (what := foreign_code(model.ranking.rule)) is not None:
        raise ValueError(
            f"A model file holds no code, so it cannot keep your own {what}. Use pickle or "
            "joblib for this ranker, and load it with the same versions of its libraries."
        )
    if _container.is_database(path):
        raise ValueError(
            f"{path} is a campaign or another database, and may hold paid labels. Choose "
            "another name."
        )
    if not path.parent.is_dir():
        raise FileNotFoundError(
            f"The folder {path.parent} does not exist. Create it first."
        )
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    data = _container.packed(_document(model))
    try:
        _model_in(_container.FORMAT_VERSION, data)
    except UnfitError as error:
        raise ValueError(
            f"This ranker cannot be saved: {error}. Use pickle."
        ) from error
    warn_of_exposed_rows(model.ranking, model.record.cells)
    with written_whole(path, overwrite) as draft:
        draft.write_bytes(_container.first_line() + data)


def read_model(path: Path) -> SavedModel:
    """Read a model, or say whether the file is foreign, newer or damaged."""
    try:
        with path.open("rb") as file:
            # An archive is read from its end, which a pipe does not allow.
            version = _container.read_first_line(file, path)
            return _model_in(version, file if file.seekable() else file.read())
    except UnfitError as error:
        raise ValueError(
            f"{path} is damaged: {error}. Copy it again, or save the model again."
        ) from error


def _document(model: SavedModel) -> dict[str, Any]:
    ranking, writer, labels = model.ranking, ScorerWriter(), model.classes.tolist()
    columns = writer.columns
    kind = "text" if model.classes.dtype.kind == "U" else model.classes.dtype.name
    if kind not in _LABEL_TYPES or not all(map(_is_label, labels)):
        raise ValueError(
            f"A model file keeps labels that are text, numbers or booleans; got {labels}. "
            "Fit with such labels, or use pickle."
        )
    return {
        "written_by": f"skactiverank {__version__}",
        "classes": {
            "labels": labels,
            "type": kind,
            "event": int(model.event_is_second),
        },
        "table": {
            "width": model.n_columns,
            "names": model.names,
            "id_column": model.id_column,
            "group_column": model.group_column,
            "conventions": optional(_write_conventions, model.conventions),
        },
        "record": write_record(model.record),
        "grades": optional(
            lambda g: write_grading(g, ranking.pool_scores), model.grading
        ),
        "rule": write_rule(ranking.rule, writer),
        "cells": optional(lambda cells: write_cells(cells, writer), ranking.cells),
        "ranks": _written_ranking.write_ranks(ranking.pool_scores),
        "ranges": optional(
            lambda p: _written_ranking.write_profile(p, columns), ranking.profile
        ),
        "stability": optional(
            lambda r: _written_ranking.write_reference(r, columns), ranking.reference
        ),
        "reasons": optional(
            lambda b: _written_ranking.write_baseline(b, ranking.rule), ranking.baseline
        ),
        **writer.written(),
    }


def _from_format_1(document: dict[str, Any]) -> None:
    record, reasons = document["record"], document["reasons"]
    # It did not say whether a fit with no proof was a search.
    record["goal"] = (
        "certify" if (record["certificate"] or {}).get("attempted") else None
    )
    document["grades"], estimate = None, record["estimate"]
    while estimate is not None:
        estimate |= {"value_found": None, "value_left": [None] * 3}
        estimate = estimate["whole_pool"]
    if reasons is not None:
        reasons["background"] = reasons.pop("blend")
    parts = [part for s in document["scorers"] for part in s.get("characteristics", ())]
    for part in parts:
        part |= {"codes": np.empty(0), "respellings": None}
    for column in [*document["columns"], *(part["column"] for part in parts)]:
        column["convention"] = ""
    for scorer in document["scorers"]:
        if scorer["kind"] == "blend":
            scorer["terms"] = []


def _model_in(version: int, data: _container.Source) -> SavedModel:
    try:
        entry = Entry(_container.unpacked(data))
        if version == 1:
            _from_format_1(entry.value)
        table, classes = entry["table"], entry["classes"]
        width = table["width"].whole(1, MOST_COLUMNS + 1)
        labels = [item.value for item in classes["labels"].items(2, 2)]
        classes.must(all(map(_is_label, labels)) and labels[0] < labels[1], "be sorted")
        model = SavedModel(
            ranking := _read_ranking(entry, width),
            np.array(labels, _LABEL_TYPES[classes["type"].one_of(_LABEL_TYPES)]),
            bool(classes["event"].whole(0, 2)),
            width,
            table["names"].optional(lambda e: e.texts(width)),
            read_record(entry["record"]),
            table["id_column"].optional(Entry.text),
            table["group_column"].optional(Entry.text),
            table["conventions"].optional(_read_conventions),
            entry["grades"].optional(lambda e: read_grading(e, ranking.pool_scores)),
        )
        _rehearse(model.ranking, width)
    except UnfitError:
        raise
    except _NONSENSE as error:
        raise UnfitError("its parts do not fit together") from error
    return model


def _read_ranking(entry: Entry, width: int) -> Ranking:
    reader = ScorerReader.of(entry, width)
    columns, scorers = reader.columns, reader.scorers
    cells = entry["cells"].optional(lambda e: read_cells(e, scorers, columns, width))
    rule = read_rule(entry["rule"], scorers, cells)
    return Ranking(
        rule,
        _written_ranking.read_ranks(entry["ranks"]),
        cells,
        entry["ranges"].optional(
            lambda e: _written_ranking.read_profile(e, columns, width)
        ),
        entry["stability"].optional(
            lambda e: _written_ranking.read_reference(e, columns, width)
        ),
        entry["reasons"].optional(
            lambda e: _written_ranking.read_baseline(e, rule, width)
        ),
    )


def _rehearse(ranking: Ranking, width: int) -> None:
    """Put one empty row through every part, so that a misfit shows now."""
    row = as_table(
        np.full((1, width), np.nan) if width < 2**16 else sparse.csr_array((1, width))
    )
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        Entry(None).must(
            np.isfinite(ranking.log_odds(row)).all(),
            "give a row of missing values a finite score",
        )
        if ranking.cells is not None:
            ranking.cells.apply(row)
        if ranking.baseline is not None:
            ranking.explain(row, 1)
        if ranking.reference is not None:
            ranking.tally(row)


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int | float | np.number | np.bool_)


def _write_conventions(conventions: Conventions) -> list[dict[str, Any]]:
    return [
        {"column": k, **facts} for k, facts in conventions.get("columns", {}).items()
    ]


def _read_conventions(entry: Entry) -> Conventions:
    readers: dict[str, Any] = {
        "decimal_mark": lambda e: e.one_of([".", ","]),
        "unit": Entry.text,
        "date_order": lambda e: e.one_of(["dmy", "mdy"]),
        "dotted_dates": Entry.flag,
    }
    columns = {
        item["column"].text(): {
            k: f(item[k]) for k, f in readers.items() if k in item.value
        }
        for item in entry.items()
    }
    return {"columns": columns}

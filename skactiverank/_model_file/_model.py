"""Writing and reading a whole model."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skactiverank import __version__
from skactiverank._atomic import written_whole
from skactiverank._files import Conventions
from skactiverank._model_file import _pool
from skactiverank._model_file._exposure import warn_of_exposed_rows
from skactiverank._model_file._record import Record, read_record, write_record
from skactiverank._model_file._rules import (
    read_cells,
    read_rule,
    write_cells,
    write_rule,
)
from skactiverank._models import _container
from skactiverank._models._container import UnfitError
from skactiverank._models._entry import MOST_COLUMNS, Entry, optional
from skactiverank._models._scorers import ScorerReader, ScorerWriter
from skactiverank._pickling import pickled_as
from skactiverank._ranking import Ranking
from skactiverank._ranking._reasons import foreign_code
from skactiverank._table import as_table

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
        return _model_in(*_container.after_first_line(path))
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
        "rule": write_rule(ranking.rule, writer),
        "cells": optional(lambda cells: write_cells(cells, writer), ranking.cells),
        "ranks": _pool.write_ranks(ranking.pool_scores),
        "ranges": optional(lambda p: _pool.write_profile(p, columns), ranking.profile),
        "stability": optional(
            lambda r: _pool.write_reference(r, columns), ranking.reference
        ),
        "reasons": optional(
            lambda b: _pool.write_baseline(b, ranking.rule), ranking.baseline
        ),
        **writer.written(),
    }


def _from_format_1(document: dict[str, Any]) -> None:
    record, reasons = document["record"], document["reasons"]
    # It did not say whether a fit with no proof was a search.
    record["goal"] = (
        "certify" if (record["certificate"] or {}).get("attempted") else None
    )
    if reasons is not None:
        reasons["background"] = reasons.pop("blend")


def _model_in(version: int, data: bytes) -> SavedModel:
    try:
        entry = Entry(_container.unpacked(data))
        if version == 1:
            _from_format_1(entry.value)
        table, classes = entry["table"], entry["classes"]
        width = table["width"].whole(1, MOST_COLUMNS + 1)
        labels = [item.value for item in classes["labels"].items(2, 2)]
        classes.must(all(map(_is_label, labels)) and labels[0] < labels[1], "be sorted")
        model = SavedModel(
            _read_ranking(entry, width),
            np.array(labels, _LABEL_TYPES[classes["type"].one_of(_LABEL_TYPES)]),
            bool(classes["event"].whole(0, 2)),
            width,
            table["names"].optional(lambda e: e.texts(width)),
            read_record(entry["record"]),
            table["id_column"].optional(Entry.text),
            table["group_column"].optional(Entry.text),
            table["conventions"].optional(_read_conventions),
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
        _pool.read_ranks(entry["ranks"]),
        cells,
        entry["ranges"].optional(lambda e: _pool.read_profile(e, columns, width)),
        entry["stability"].optional(lambda e: _pool.read_reference(e, columns, width)),
        entry["reasons"].optional(lambda e: _pool.read_baseline(e, rule, width)),
    )


def _rehearse(ranking: Ranking, width: int) -> None:
    """Put one empty row through every part, so that a misfit shows now."""
    row = as_table(
        np.full((1, width), np.nan) if width < 2**16 else sparse.csr_array((1, width))
    )
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        Entry(None).must(np.isfinite(ranking.log_odds(row)).all(), "give finite scores")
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

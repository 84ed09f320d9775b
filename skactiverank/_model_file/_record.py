"""How good the ranking was found to be. Nothing is computed from this."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from skactiverank._certificate import Certificate
from skactiverank._certificate._summary import _Unproven
from skactiverank._estimate import Estimate
from skactiverank._models._entry import Entry, optional
from skactiverank._pickling import pickled_as

_FIGURES = ("auc", "gini", "ks", "event_rate", "average_precision", "events_left")
_BAND = ("fpr", "tpr", "lower", "upper")
_CELL_COUNTS = ("n_rows", "n_labels", "n_events")
_CELL_RATES = ("observed_rate", "event_rate", "lower", "upper", "rate_low", "rate_high")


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
        n_labels=entry["labels"].whole(),
        n_events=entry["events"].whole(),
        reason=entry["why_none"].optional(Entry.text),
        population=entry["population"].text(),
        whole_pool=entry["whole_pool"].optional(_read_estimate),
    )


def _write_certificate(certificate: Certificate) -> dict[str, Any]:
    return {
        "attempted": not isinstance(certificate, _Unproven),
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
    return (Certificate if entry["attempted"].flag() else _Unproven)(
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

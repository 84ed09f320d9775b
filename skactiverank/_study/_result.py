"""What a study has found at one moment."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from skactiverank._arrays import Floats, Ints
from skactiverank._certificate import Certificate
from skactiverank._estimate import Assessment, Estimate
from skactiverank._ranking import PoolScores, Ranking


@dataclass(frozen=True)
class CellFindings:
    """The cells, and where each question lies in them."""

    table: pd.DataFrame
    """One row per cell, highest event rate first."""
    of_question: Ints
    weights: Floats
    """The share of the pool that each question's label stands for, or NaN."""
    held_out: Floats
    """Its row's log-odds from a scorer that did not see that label, or NaN."""
    certificate: Certificate


@dataclass(frozen=True)
class Findings:
    """What a sampler makes of the labels so far."""

    ranking: Ranking
    estimate: Estimate | None = None
    assessment: Assessment | None = None
    """The source of the tables of grades and cut-offs."""
    cells: CellFindings | None = None
    doubts: tuple[str, ...] = ()
    """Ways in which the figures may describe something else than the user thinks."""


@dataclass(frozen=True)
class Review:
    """How good the ranking is, and whether more labels would help."""

    estimate: Estimate | None
    certificate: Certificate | None
    advice: str


@dataclass(frozen=True)
class Result:
    """The findings, with the ledger in the user's own ids and labels."""

    goal: str
    findings: Findings
    described: dict[str, PoolScores]
    """The scores of the rows that the estimates describe: "all", and the "unowned"."""
    stop_reason: str | None
    classes: NDArray[Any]
    """Both labels, sorted."""
    event: Any
    labels: pd.Series
    queries: pd.DataFrame
    history: pd.DataFrame
    cost: float | None = None
    """What the labels cost, if they had prices."""

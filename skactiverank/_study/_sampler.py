"""What a sampler must do, and what a study delivers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._certificate._summary import Certificate
from skactiverank._models._pool import Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._estimate import Estimate
from skactiverank._study._ledger import Ledger, Proposal
from skactiverank._study._settings import Settings
from skactiverank.exceptions import CampaignError

State = dict[str, Any]
"""NumPy arrays and values that JSON can hold, by name."""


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


@pickled_as("Found")
@dataclass(frozen=True)
class Found:
    """The events known, whether or not their rows are still live."""

    n_bought: int
    n_given: int
    """Owned, or told unasked."""
    n_live: int | None = None
    """Those of all these whose rows are live, if rows retire."""
    value: float | None = None

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        """Count a ledger's events."""
        rows, n_bought = ledger.events, int(ledger.label[ledger.bought].sum())
        n_live = None if ledger.retired is None else int(ledger.live[rows].sum())
        return cls(n_bought, rows.size - n_bought, n_live, ledger.value_found)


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
    n_labels: int
    """Those bought, of which `labels` lacks any that were erased."""
    found: Found
    cost: float | None = None
    """What the labels cost, if they had prices."""


class Sampler(ABC):
    """Decides which rows to ask about, and says what their labels show.

    Only `propose` and `observe` may change it. A method with several phases is one
    sampler per phase, each naming the next in `successor`.
    """

    name: ClassVar[str]
    """What a campaign file calls it. It never changes."""
    phase: ClassVar[str] = "train"
    follows_live_rows: ClassVar[bool] = False
    """Whether rows may retire and leave its pool. Otherwise each keeps its position."""
    why_it_waits: ClassVar[str] = (
        "No more can be chosen until the open rows are answered or skipped."
    )

    @property
    def goal(self) -> str:
        """What its labels go to: "rank", "certify", "find" or "cutoff"."""
        return "certify" if self.phase == "certify" else "rank"

    @abstractmethod
    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return up to n new rows, within the budget; with None, a batch of its choice."""

    @abstractmethod
    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Return the ranking as the labels stand, and the evidence for it."""

    def observe(self, ledger: Ledger) -> None:  # noqa: B027
        """Take note of new or corrected answers."""

    def successor(self, pool: Pool, ledger: Ledger) -> "Sampler":
        """Return the sampler that goes on from here: this one, until its phase is over."""
        return self

    def extended(self, ledger: Ledger) -> "Sampler":
        """Return the sampler that goes on under a budget that has just been raised."""
        return self

    def with_more_rows(self, ledger: Ledger) -> "Sampler":
        """Return the sampler that goes on with a pool that has just grown, or refuse."""
        raise CampaignError(
            "Rows cannot be added: this campaign's certificate rests on random draws from "
            "the rows that it began with. Start a new campaign on all the rows, and keep "
            "these labels with `init --from`."
        )

    def check_erasing(self) -> None:  # noqa: B027
        """Refuse, if it could not go on once some rows hold only stand-ins."""

    def after_corrections(self, ledger: Ledger) -> str | None:
        """Say what corrected answers cannot undo, if anything."""
        return None

    def stop_reason(self, ledger: Ledger) -> str | None:
        """Return why there is nothing more to ask, given that no answer is out."""
        return ledger.stop_reason

    def reserve(self, ledger: Ledger) -> float:
        """Return the money that must be left for it to ask about any row at all."""
        return 0.0

    def n_available(self, ledger: Ledger) -> int:
        """Return how many more rows it could ask about, whatever the budget."""
        return int(ledger.free().sum())

    def progress(self) -> dict[str, float]:
        """Return its own figures for the latest row of the history."""
        return {}

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Say how good the ranking is. Campaigns need this."""
        raise NotImplementedError

    def state(self) -> State:
        """Return what the settings and the ledger do not already say."""
        return {}

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from `state`. Campaigns need this."""
        raise NotImplementedError

"""Random draws within frozen cells, under a policy: the loop of the paper, on rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._evidence import Evidence
from skactiverank._certificate._posterior import Hint
from skactiverank._certificate._summary import Certificate, summarise
from skactiverank._models._pool import Pool
from skactiverank._models._rules import CellIndex, OwnedCells
from skactiverank._quality._cell_rates import draw_rates, likely_rates
from skactiverank._study._ledger import (
    NO_LABEL,
    PENDING,
    SKIPPED,
    Ledger,
    Proposal,
    Purpose,
)
from skactiverank._study._sampler import CellFindings, Sampler, State
from skactiverank._study._samplers._cells import Cells, cell_table, smoothed_rates
from skactiverank._study._samplers._spending import dearest, even_share, labels_in_reach
from skactiverank.partitions import Partition
from skactiverank.policies._cell_loop import UNLIMITED, CellLoop, DrawingRules

_SKIPS_TO_GIVE_UP = 100


@dataclass
class Deck:
    """Cell i can still deal `rows[starts[i] : ends[i]]`."""

    rows: Ints
    starts: Ints
    ends: Ints
    repeat: bool
    """Whether dealt rows go back in."""

    @classmethod
    def shuffle(
        cls,
        drawable: Bools,
        cell_of_row: Ints,
        n_cells: int,
        repeat: bool,
        rng: np.random.Generator,
    ) -> Self:
        """Group the drawable rows by cell, in random order within each."""
        # Turning a sparse matrix around sorts by counting, in one pass.
        places = np.arange(drawable.size + 1, dtype=np.int32)
        by_cell = sparse.csr_array(
            (drawable, np.where(drawable, cell_of_row, n_cells), places),
            shape=(drawable.size, n_cells + 1),
        ).tocsc()
        ends = by_cell.indptr[1:-1].astype(np.int64)
        sizes, rows = (
            np.diff(ends, prepend=0),
            by_cell.indices[: ends[-1]].astype(np.int64),
        )
        for size, end in zip(sizes[sizes > 1], ends[sizes > 1], strict=True):
            rng.shuffle(rows[end - size : end])
        return cls(rows, ends - sizes, ends, repeat)

    @property
    def available(self) -> Ints:
        """How many draws each cell can still give."""
        left = self.ends - self.starts
        return np.where(left > 0, UNLIMITED, 0) if self.repeat else left

    def deal(self, draws: Ints, rng: np.random.Generator) -> Ints:
        """Return the next `draws[i]` rows of each cell i."""
        cells = np.repeat(np.arange(draws.size), draws)
        if self.repeat:
            return self.rows[rng.integers(self.starts[cells], self.ends[cells])]
        within = np.arange(cells.size) - (np.cumsum(draws) - draws)[cells]
        dealt = self.rows[self.starts[cells] + within]
        self.starts = self.starts + draws
        return dealt

    def close(self, cells: Bools) -> None:
        """Deal no more rows from these cells."""
        self.starts = np.where(cells, self.ends, self.starts)


@dataclass
class CellDraws(Sampler):
    """Turns a policy's cells into rows, and the rows' labels back into counts."""

    cells: Cells
    deck: Deck
    loop: CellLoop
    phase = "certify"

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Deal the next rows of the cells that the policy names."""
        available, left = self.deck.available, ledger.labels_left
        left = min(left, int(np.minimum(available, left).sum()))
        if (
            left == 0
            or self.loop.stop_reason
            or ledger.money_left < self.reserve(ledger)
        ):
            return Proposal.nothing()
        left = min(left, labels_in_reach(ledger, power=0))
        size = n or ledger.budget.batch_size or even_share(ledger, power=0)
        draws = self.loop.ask(
            min(size or self.loop.batch_size(left), left), left, available
        )
        return Proposal.of(self.deck.deal(draws, rng), Purpose.CERTIFYING, np.nan)

    def observe(self, ledger: Ledger) -> None:
        """Count the draws again from the ledger."""
        draws, counted = ledger.certifying, self.counted(ledger)
        events, labels, skips = every = self._tally(ledger, draws)
        if skips.any():
            # The oracle all but never labels the rows of such a cell.
            self.deck.close(skips >= _SKIPS_TO_GIVE_UP * (1 + labels))
        waiting = np.bincount(
            self.cells.of_row[ledger.row[draws & ~counted]], minlength=events.size
        )
        in_sequence = None
        if waiting.any():
            every = self._tally(ledger, counted)
            before_a_gap = np.cumsum(draws & (ledger.label == PENDING)) == 0
            in_sequence = self._tally(ledger, draws & before_a_gap)[:2]
        self.loop.recount(every[1], every[0], waiting, in_sequence)

    def counted(self, ledger: Ledger) -> Bools:
        """Return which questions are draws that count.

        Only the fully answered start of each cell's draws may. Events often come
        back sooner than non-events, so counting on arrival would inflate the rates.
        """
        draws = ledger.certifying
        gaps = np.flatnonzero(draws & (ledger.label == PENDING))
        if not gaps.size:
            return draws
        cells = self.cells.of_row[ledger.row]
        first_gap = np.full(self.cells.keys.size, cells.size)
        np.minimum.at(first_gap, cells[gaps], gaps)
        return np.asarray(draws & (np.arange(cells.size) < first_gap[cells]))

    def labelled(self, ledger: Ledger) -> Bools:
        """Return which questions are draws that count, and were not skipped."""
        return self.counted(ledger) & (ledger.label >= 0)

    def stop_reason(self, ledger: Ledger) -> str | None:
        """Return why there is nothing more to ask, given that no answer is out."""
        exhausted = None if self.deck.available.any() else "pool_exhausted"
        spent = "budget" if ledger.money_left < self.reserve(ledger) else None
        return self.loop.stop_reason or ledger.stop_reason or exhausted or spent

    def reserve(self, ledger: Ledger) -> float:
        """Return the highest price in the deck, so that no price decides on a draw."""
        return dearest(ledger, self.deck.rows)

    def n_available(self, ledger: Ledger) -> int:
        """Return how many rows are left to draw."""
        return int(self.deck.available.sum())

    def progress(self) -> dict[str, float]:
        """Return the regret's estimate and its bound."""
        return {
            "regret_estimate": self.evidence.regret_estimate,
            "regret_bound": self.evidence.regret_bound,
        }

    @property
    def evidence(self) -> Evidence:
        """What the draws that count say."""
        return self.loop.evidence

    @property
    def index(self) -> CellIndex:
        """The cells in the order of their draws."""
        cells = self.cells
        return CellIndex.ordered_by(self.evidence.scores, cells.partition, cells.keys)

    def plausible_rates(self, rng: np.random.Generator) -> Floats:
        """Return posterior draws of the cells' rates, of shape (n_draws, n_cells)."""
        return draw_rates(
            self.evidence, rng, getattr(self.loop.rules.policy, "rank", None)
        )

    def weights(self, ledger: Ledger) -> Floats:
        """Return the share of the pool that each counted draw stands for; else NaN."""
        per_draw = self.evidence.weights / np.maximum(self.evidence.n_labels, 1)
        used = self.labelled(ledger)
        return np.where(used, per_draw[self.cells.of_row[ledger.row]], np.nan)

    def cell_findings(
        self, ledger: Ledger, rates: Floats, held_out: Floats
    ) -> CellFindings:
        """Describe the cells from their `plausible_rates`, and write the certificate."""
        evidence, index = self.evidence, self.index
        lower, upper = likely_rates(evidence, rates)
        unchecked = 0 if evidence.n_labels.any() else np.nan
        table = cell_table(
            index,
            n_rows=self.cells.n_rows,
            n_labels=evidence.n_labels,
            n_events=evidence.n_events,
            observed_rate=(pd.Series(evidence.n_events) / evidence.n_labels).to_numpy(),
            event_rate=smoothed_rates(evidence),
            proven=evidence.intervals,
            likely=(lower + unchecked, upper + unchecked),
        )
        cells = index.numbers[self.cells.of_row[ledger.row]]
        return CellFindings(
            table, cells, self.weights(ledger), held_out, self.certificate(ledger)
        )

    def certificate(self, ledger: Ledger) -> Certificate:
        """Write the certificate, with what it assumes of this pool."""
        notes = [
            "This concerns the order of the cells, not how good the cells are or the "
            "order within them. It assumes that the rows are independent draws from one "
            "population, and weights the cells as in this pool."
        ]
        if (ledger.owned != NO_LABEL).any():
            notes.append(
                "Like the AUC estimate and the cell sizes, it describes the "
                f"{ledger.n_unlabelled:,} rows that had no label at the start."
            )
        if ledger.budget.repeat:
            notes.append(
                "With repeated queries, the population is this pool's own rows."
            )
        if n_skipped := ledger.n_skipped:
            notes.append(
                "Skips are assumed to be unrelated to the label within a cell."
            )
        held_back = ledger.certifying & ~self.counted(ledger) & (ledger.label >= 0)
        if held_back.any():
            notes.append(
                f"{held_back.sum():,} answers do not count yet, because an earlier row of "
                "their cell is still open."
            )
        result, n_left = (
            summarise(self.evidence, n_skipped, tuple(notes)),
            self.n_available(ledger),
        )
        if (result.more_labels or 0) <= n_left:
            return result
        too_few = f"Only {n_left:,} rows are left to draw, which is probably too few."
        if not n_left:
            too_few = (
                "No row is left to draw, so this pool has too few to certify these cells. "
                "Fewer cells, more even ones or a larger epsilon would need less."
            )
        return replace(result, notes=(too_few, *result.notes))

    def state(self) -> State:
        """Return the cells, the order of their rows and the policy's memory."""
        cells, deck, loop = self.cells, self.deck, self.loop
        state: State = {
            "cell_keys": cells.keys,
            "cell_of_row": cells.of_row,
            "cell_sizes": cells.n_rows,
            "shuffled_rows": deck.rows,
            "next_in_cell": deck.starts,
            "end_of_cell": deck.ends,
            "policy_calls": loop.n_asks,
            "policy_finished": loop.eliminated,
            **{f"policy_memory/{name}": value for name, value in loop.memory.items()},
        }
        if (hint := cells.hint) is not None:
            state["expected_log_odds"] = hint.log_odds
            state["expectation"] = {"trusted": hint.trusted, "learned": hint.learned}
        if (spare := cells.owned_only) is not None:
            state["owned_cell_keys"], state["owned_cell_sizes"] = (
                spare.keys,
                spare.n_rows,
            )
            state["owned_cell_log_odds"] = spare.log_odds
        return state

    def _tally(self, ledger: Ledger, questions: Bools) -> Ints:
        """Return the events, labels and skips among the questions, by cell."""
        cells, labels = (
            self.cells.of_row[ledger.row[questions]],
            ledger.label[questions],
        )
        kinds = labels == 1, labels >= 0, labels == SKIPPED
        size = self.cells.keys.size
        return np.stack([np.bincount(cells[kind], minlength=size) for kind in kinds])


def shuffled(
    cells: Cells, drawable: Bools, ledger: Ledger, rules: DrawingRules
) -> tuple[Cells, Deck, CellLoop]:
    """Return the fields of a new `CellDraws`; rows already asked about stay out."""
    undrawn, repeat = drawable.copy(), ledger.budget.repeat
    # With repeats even a skipped row stays in: without it, its cell's rate would change.
    undrawn[ledger.row] &= repeat
    rng = Stream.DECK.generator(rules.seed)
    deck = Deck.shuffle(undrawn, cells.of_row, cells.keys.size, repeat, rng)
    return cells, deck, CellLoop(cells.weights, rules, cells.hint)


def restored(
    state: State, partition: Partition, ledger: Ledger, rules: DrawingRules
) -> tuple[Cells, Deck, CellLoop]:
    """Return the fields of the `CellDraws` that gave `state`."""
    hint = spare = None
    if "expected_log_odds" in state:
        hint = Hint(state["expected_log_odds"], **state["expectation"])
    if "owned_cell_keys" in state:
        spare = OwnedCells(
            state["owned_cell_keys"],
            state["owned_cell_sizes"],
            state["owned_cell_log_odds"],
        )
    cells = Cells(
        partition,
        state["cell_keys"],
        state["cell_of_row"],
        state["cell_sizes"],
        hint,
        spare,
    )
    deck = Deck(
        state["shuffled_rows"],
        state["next_in_cell"],
        state["end_of_cell"],
        ledger.budget.repeat,
    )
    loop = CellLoop(cells.weights, rules, hint)
    loop.n_asks, loop.eliminated = state["policy_calls"], state["policy_finished"]
    loop.memory = under("policy_memory/", state)
    return cells, deck, loop


def under(prefix: str, state: State) -> dict[str, Any]:
    """Return the part of a state whose names start with `prefix`, by the rest."""
    return {
        name.removeprefix(prefix): value
        for name, value in state.items()
        if name.startswith(prefix)
    }


def with_known_chances(ledger: Ledger, state: State) -> Ledger:
    """Restate draws within frozen cells as one last round of draws from the pool.

    `state` is that of the sampler that made them. Before any cell was frozen, they
    were a simple random sample.
    """
    draws = ledger.certifying
    if not draws.any():
        return ledger
    of_row = state.get("cell_of_row", np.zeros(ledger.owned.size, dtype=np.int64))
    cells, free = of_row[ledger.row], of_row[ledger.free()]
    n_drawn, n_free = (
        np.bincount(c, minlength=of_row.max() + 1) for c in (cells[draws], free)
    )
    chance = (n_drawn / np.maximum(n_drawn + n_free, 1))[cells]
    order = np.argsort(draws, kind="stable")
    return replace(
        ledger,
        row=ledger.row[order],
        round=np.where(draws, ledger.n_rounds, ledger.round)[order],
        purpose=np.where(draws, Purpose.DRAWN, ledger.purpose)[order],
        chance=np.where(draws, chance, ledger.chance)[order],
        label=ledger.label[order],
    )

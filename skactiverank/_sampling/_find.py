"""`goal="find"`: most labels go after events, and a few random ones count the rest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Ints
from skactiverank._estimate import chances_to_count, draw_systematic
from skactiverank._ranking import DefaultModel
from skactiverank._sampling._advice import when_stuck
from skactiverank._sampling._appraisal import Appraisal
from skactiverank._sampling._choosing import (
    answerable,
    hunt,
    sharpened,
    with_top_by_prior,
)
from skactiverank._sampling._find_settings import drawn_share, n_draws_due
from skactiverank._sampling._probability_bands import banded_findings
from skactiverank._sampling._rounds import is_on_curve, round_size
from skactiverank._sampling._search_progress import (
    progress_in_words,
    with_events_left,
)
from skactiverank._sampling._trainer import HeldOutFit, ScorerTrainer
from skactiverank._study import (
    Findings,
    LabelledRows,
    Ledger,
    Pool,
    Proposal,
    Purpose,
    Review,
    Sampler,
    Settings,
    State,
)

# Each event shows where more are, so rounds start small. They then add a fixed share
# of the labels, so that their number grows with the logarithm of the budget.
_FIRST_BATCH, _GROWTH = 10, 0.05
# A round scores about this many values, which takes under a second, and never fewer
# rows than the default sampler does.
_SCORED_VALUES, _FEWEST_SCORED = 4_000_000, 30_000
# While every label is an event, this many random rows stand in for the other class.
_N_PRESUMED = 100
_NO_PROOF = (
    'No proof of the cells\' order was attempted: that takes the goal "rank", and '
    "thousands of labels drawn at random."
)


@dataclass
class FindEvents(Sampler):
    """Asks for likely events and for unusual rows, and draws a few rows at random.

    It keeps no state: all that it knows is in the ledger.
    """

    settings: Settings
    name = "find events"

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return rows chosen to find events, and rows drawn with known chances."""
        free = np.flatnonzero(ledger.free())
        usual = max(_FIRST_BATCH, int(_GROWTH * ledger.n_charged))
        if not (
            size := min(round_size(ledger, n, usual), ledger.labels_left, free.size)
        ):
            return Proposal.nothing()
        known, trainer = ledger.labelled(), ScorerTrainer.of(self.settings)
        on_curve = is_on_curve(ledger) and _has_draws(ledger) and known.n_rarer > 0
        if known.y.size and known.y.all():
            # A user's estimator is shown no label that was made up.
            known = _with_presumed(known, free, rng)
            trainer = replace(trainer, estimator=None)
        if on_curve:
            fit = trainer.fit_held_out(pool, known, final=False)
        else:
            fit = HeldOutFit(trainer.fit(pool, known, final=False), None)
        listed = _random_list(pool, free, size, rng)
        rows = np.sort(with_top_by_prior(pool, listed, free))
        log_odds = by_scorer = fit.scores(pool.table.take(rows))
        if isinstance(fit.model, DefaultModel):
            log_odds = sharpened(pool, known, rows, by_scorer, rng)

        n_drawn = n_draws_due(self.settings.holdout, ledger, size)
        chosen: Ints = rows[:0]
        if n_chosen := size - n_drawn:
            options = answerable(pool, ledger, rows, n_chosen, rng)
            scores = (
                None if fit.model is None else log_odds[np.searchsorted(rows, options)]
            )
            chosen = hunt(pool, ledger, options, scores, n_chosen, rng)

        # Draws come from the plain random list only, so that their chances are known.
        rest = np.searchsorted(rows, np.setdiff1d(listed, chosen))
        listed_share = rest.size / max(
            free.size + pool.n_whole - pool.n_rows - n_chosen, 1
        )
        proposal = Proposal.chosen(chosen)
        if n_drawn:
            n_found = int(ledger.label[ledger.bought].sum())
            chances = chances_to_count(log_odds[rest], n_drawn, n_found)
            drawn = draw_systematic(log_odds[rest], chances, rng)
            proposal += Proposal.of(
                rows[rest[drawn]], Purpose.DRAWN, listed_share * chances[drawn]
            )
        if not on_curve:
            return proposal
        sampled = by_scorer[np.searchsorted(rows, listed)]
        auc, low, _ = (
            Appraisal.of_sample(fit, listed, sampled, pool, ledger).assessment().auc()
        )
        return replace(
            proposal, auc_so_far=(auc, low, np.nan if np.isnan(auc) else 1.0)
        )

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Deliver the calibrated scorer, and count the events left from the draws."""
        trainer = replace(ScorerTrainer.of(self.settings), varied=True)
        fit = trainer.fit_held_out(pool, ledger.labelled(), final=True)
        findings = banded_findings(fit, self.settings, pool, ledger)
        cells = findings.cells
        assert cells is not None
        # The usual note points to `holdout`, which buys no proof here.
        certificate = replace(cells.certificate, notes=(_NO_PROOF,))
        findings = replace(findings, cells=replace(cells, certificate=certificate))
        return with_events_left(findings, pool, ledger)

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Give the estimate, the share of events found, and what more labels would find."""
        findings = self.conclude(pool, ledger)
        assert findings.cells is not None
        share = drawn_share(self.settings.holdout, ledger)
        advice = when_stuck(self, ledger) or progress_in_words(findings, ledger, share)
        return Review(findings.estimate, findings.cells.certificate, advice)

    def with_more_rows(self, ledger: Ledger) -> Self:
        """Return itself: new rows are just more free rows."""
        return self

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from the settings."""
        return cls(settings)


def _has_draws(ledger: Ledger) -> bool:
    return bool(np.any(ledger.purpose == Purpose.DRAWN))


def _random_list(pool: Pool, free: Ints, n: int, rng: np.random.Generator) -> Ints:
    """Return a simple random sample of the free rows: all, unless that is slow."""
    size = max(_SCORED_VALUES // pool.table.n_columns, _FEWEST_SCORED, 4 * n)
    return free if size >= free.size else rng.choice(free, size, replace=False)


def _with_presumed(
    events: LabelledRows, free: Ints, rng: np.random.Generator
) -> LabelledRows:
    """Add random rows as non-events, so that a scorer can look for more of the same."""
    rows = rng.choice(free, min(free.size, _N_PRESUMED), replace=False)
    return LabelledRows(
        np.append(events.rows, rows), np.append(events.y, np.zeros_like(rows))
    )

"""The default for learned cells: every label both trains the scorer and measures it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import draw_chances, draw_systematic, n_to_draw
from skactiverank._sampling._advice import forecast_in_words, when_stuck
from skactiverank._sampling._appraisal import Appraisal
from skactiverank._sampling._choosing import (
    answerable,
    batch_sizes,
    least_asked_groups,
    next_batch_size,
    pick_informative,
    random_list,
    with_top_by_prior,
)
from skactiverank._sampling._probability_bands import banded_findings
from skactiverank._sampling._rounds import is_on_curve, round_size
from skactiverank._sampling._trainer import HeldOutFit, ScorerTrainer
from skactiverank._study import (
    Findings,
    Ledger,
    Pool,
    Proposal,
    Purpose,
    Review,
    Sampler,
    Settings,
    State,
)


@dataclass
class RecutCells(Sampler):
    """Chooses part of each round, and draws the rest along the current scorer.

    The draws are one from each of many narrow cells of the score, which are cut again
    in every round. It keeps no state: all that it knows is in the ledger.
    """

    settings: Settings
    name = "re-cut cells"

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return rows chosen to train on, and rows drawn with known chances."""
        free = np.flatnonzero(ledger.free())
        if not (most := min(ledger.labels_left, free.size)):
            return Proposal.nothing()
        usual = next_batch_size(batch_sizes(ledger.most_labels), ledger.n_charged)
        if not (size := min(round_size(ledger, n, usual), most)):
            return Proposal.nothing()
        known, trainer = ledger.labelled(), ScorerTrainer.of(self.settings)
        on_curve = is_on_curve(ledger)
        if on_curve:
            fit = trainer.fit_held_out(pool, known, final=False)
        else:
            fit = HeldOutFit(trainer.fit(pool, known, final=False), None)
        listed = random_list(free, size, rng)
        rows = np.sort(with_top_by_prior(pool, listed, free))
        log_odds = fit.scores(pool.table.take(rows))

        informed = known.y.size > 0 or pool.prior_position is not None
        n_before = ledger.given().y.size + ledger.row.size
        n_drawn = n_to_draw(size, n_before, informed=informed)
        chosen: Ints = rows[:0]
        if n_chosen := size - n_drawn:
            options = answerable(pool, ledger, rows, n_chosen, rng)
            if pool.group_codes is not None:
                options = least_asked_groups(
                    pool, ledger, rng.permutation(options), n_chosen
                )
            scores = (
                None if fit.model is None else log_odds[np.searchsorted(rows, options)]
            )
            chosen = pick_informative(pool, options, scores, known, n_chosen, rng)

        # Draws come from the plain random list only, so that their chances are known.
        rest = np.searchsorted(rows, np.setdiff1d(listed, chosen))
        listed_share = rest.size / max(
            free.size + pool.n_whole - pool.n_rows - n_chosen, 1
        )
        proposal = Proposal.chosen(chosen) + _drawn(
            rows[rest], log_odds[rest], n_drawn, listed_share, rng
        )
        if not on_curve:
            return proposal
        sampled = log_odds[np.searchsorted(rows, listed)]
        point = (
            Appraisal.of_sample(fit, listed, sampled, pool, ledger).assessment().auc()
        )
        return replace(proposal, auc_so_far=point)

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Deliver the calibrated scorer, with cells that are bands of its probability."""
        trainer = replace(ScorerTrainer.of(self.settings), varied=True)
        fit = trainer.fit_held_out(pool, ledger.labelled(), final=True)
        return banded_findings(fit, self.settings, pool, ledger)

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Give the estimate, and a forecast of what more labels would buy."""
        findings = self.conclude(pool, ledger)
        assert findings.cells is not None
        assert findings.estimate is not None
        advice = when_stuck(self, ledger) or forecast_in_words(
            findings.estimate, ledger
        )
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


def _drawn(
    rows: Ints, log_odds: Floats, n: int, listed_share: float, rng: np.random.Generator
) -> Proposal:
    """Draw n of the rows, each of which had the chance `listed_share` of being one."""
    if not n:
        return Proposal.nothing()
    chances = draw_chances(log_odds, n)
    drawn = draw_systematic(log_odds, chances, rng)
    return Proposal.of(rows[drawn], Purpose.DRAWN, listed_share * chances[drawn])

"""The default for learned cells: every label both trains the scorer and measures it."""

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Fit, Trainer
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._draws import draw_chances, more_for_owned, n_to_draw
from skactiverank._quality._estimate import Estimate
from skactiverank._study._choosing._to_teach import least_asked_groups, pick_informative
from skactiverank._study._ledger import NO_LABEL, Ledger
from skactiverank._study._samplers._advice import forecast_in_words, when_stuck
from skactiverank._study._samplers._rounds import ChooseAndDraw, labels_worth_a_fit
from skactiverank._study._samplers._spending import good_value, labels_in_reach


class RecutCells(ChooseAndDraw):
    """Chooses the rows that teach most, and draws the rest along the current scorer.

    The draws are one from each of many narrow cells of the score, which are cut again
    in every round.
    """

    name = "re-cut cells"

    def _advice(
        self, estimate: Estimate, assessment: Assessment, pool: Pool, ledger: Ledger
    ) -> list[str | None]:
        """Forecast what more labels would buy."""
        ahead = when_stuck(self, pool, ledger) or forecast_in_words(
            estimate, pool, ledger
        )
        return [assessment.selection(), ahead]

    def _training(
        self, pool: Pool, ledger: Ledger, free: Ints, rng: np.random.Generator
    ) -> tuple[Trainer, LabelledRows]:
        return self.settings.trainer, labels_worth_a_fit(ledger)

    def _n_drawn(self, pool: Pool, ledger: Ledger, size: int) -> int:
        n_given = pool.training_labels(ledger.given().y).size
        informed = n_given > 0 or ledger.bought.any() or pool.prior_position is not None
        usual = n_to_draw(size, n_given + ledger.row.size, informed=bool(informed))
        owned = ledger.owned[ledger.owned != NO_LABEL]
        # Owned labels of one class teach little.
        n_owned = owned.size * (0 < owned.sum() < owned.size)
        planned = ledger.n_charged + labels_in_reach(ledger)
        return more_for_owned(usual, size, n_owned, max(planned, 1))

    def _narrowed(
        self, pool: Pool, ledger: Ledger, rows: Ints, n: int, rng: np.random.Generator
    ) -> Ints:
        if pool.group_codes is not None:
            rows = least_asked_groups(pool, ledger, rng.permutation(rows), n)
        return good_value(ledger, rows, n, rng)

    def _choose(
        self,
        fit: Fit,
        pool: Pool,
        ledger: Ledger,
        rows: Ints,
        log_odds: Floats | None,
        n: int,
        rng: np.random.Generator,
    ) -> Ints:
        return pick_informative(
            pool, rows, log_odds, ledger.labelled(), n, rng, fit.logistic
        )

    def _chances(self, ledger: Ledger, log_odds: Floats, n: int) -> Floats:
        return draw_chances(log_odds, n)

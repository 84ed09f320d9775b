"""Train a scorer, freeze it into cells, then certify their order on other rows."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from skactiverank._base._arrays import Bools, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._summary import unproven
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._rules import LearnedCells
from skactiverank._models._scorers import Fit
from skactiverank._study._choosing._candidates import (
    answerable,
    batch_sizes,
    next_batch_size,
    random_list,
    with_top_by_prior,
)
from skactiverank._study._choosing._to_teach import pick_informative
from skactiverank._study._ledger import Budget, Ledger, Proposal, Purpose
from skactiverank._study._sampler import Findings, Review, Sampler, State
from skactiverank._study._samplers._advice import when_stuck
from skactiverank._study._samplers._cell_draws import CellDraws, restored, shuffled
from skactiverank._study._samplers._cells import learned_cells, over_whole_pool
from skactiverank._study._samplers._frozen_scorer import FrozenScorer
from skactiverank._study._samplers._spending import (
    budget_in_labels,
    dearest,
    even_share,
    good_value,
)
from skactiverank._study._settings import Settings
from skactiverank.exceptions import CampaignError

# Past this many labels a scorer gains little, so all further ones go to the proof.
_AMPLE = 2_000
_SET_ASIDE_SHARE = 0.2
# With so few rounds, none can be spared for the draws alone.
_FEW_ROUNDS = 3

# With holdout="auto", draws wait until the scorer has seen this many of each class.
_ENOUGH_TO_FREEZE = 5
_SMALLEST_SEARCH = 50
# A scorer takes this share of wrong labels as it takes any noise.
_HARMLESS_SHARE = 0.02
_NOT_FROZEN = (
    "Nothing is certified yet: the cells are provisional until the scorer is frozen."
)


def check_holdout(holdout: Any, budget: int | None) -> None:
    """Refuse a holdout that is neither a count, a share nor "auto"."""
    if isinstance(holdout, bool) or not isinstance(holdout, Real):
        valid = isinstance(holdout, str) and holdout == "auto"
    elif isinstance(holdout, Integral):
        valid = 0 <= int(holdout) < (budget or math.inf)
    else:
        valid = 0 <= float(holdout) < 1
    if not valid:
        raise ValueError(
            'holdout must be "auto", a count of labels below the budget, or a '
            f"share from 0 to below 1; got {holdout!r}."
        )


@dataclass(frozen=True)
class LabelSplit:
    """The split for learned cells, fixed before any label is bought."""

    n_training: int
    n_set_aside: int
    n_early_draws: int
    """Draws that go out with the last training round, before the cells exist."""
    training_rounds: int | None = None


def split_labels(holdout: Any, budget: Budget, n_unlabelled: int) -> LabelSplit:
    """Divide the labels, the rows and the rounds."""
    total, batch_size = budget.most_labels(n_unlabelled), budget.batch_size
    if holdout == "auto":
        n_held = max(total // 2, total - _AMPLE)
    elif isinstance(holdout, Integral):
        n_held = min(int(holdout), max(total - 1, 0))
    else:
        n_held = int(holdout * total)
    n_training = min(total - n_held, n_unlabelled)

    rounds, n_early = budget.rounds, 0
    if rounds is not None and n_training < total:
        if rounds > _FEW_ROUNDS:
            rounds -= max(1, round(rounds * (1 - n_training / total)))
            rounds = max(rounds, 1)
            n_training = min(n_training, rounds * (batch_size or n_training))
        else:
            n_early = min(total - n_training, batch_size or total)
            n_training = min(total - n_early, n_unlabelled)

    n_draws = total - n_training
    if budget.labels is None:
        # The run may stop long before the pool ends, so leave the scorer a choice.
        wanted = min(n_draws, n_unlabelled * 3 // 4)
    else:
        wanted = math.ceil(
            n_unlabelled * max(_SET_ASIDE_SHARE, n_draws / max(total, 1))
        )
    n_set_aside = min(wanted, n_unlabelled - n_training) if n_draws else 0
    return LabelSplit(n_training, n_set_aside, n_early, rounds)


@dataclass
class Training(Sampler):
    """Chooses rows for the scorer, and keeps those that are set aside untouched."""

    settings: Settings
    split: LabelSplit
    set_aside: Bools
    """The rows that draws will come from."""
    name = "training"
    why_it_waits = (
        "Training ends here. Once the open rows are settled, random draws follow."
    )

    @property
    def goal(self) -> str:
        """A proof, unless no draws are planned."""
        return "rank" if self.settings.holdout == 0 else "certify"

    @classmethod
    def start(cls, settings: Settings, ledger: Ledger) -> Self:
        """Divide the labels, and set rows aside at random."""
        split = _split(settings.holdout, ledger)
        # A fresh draw is independent of training, so with repeats any row will do.
        training = cls(settings, split, ledger.free() & ledger.budget.repeat)
        return training._with_rows_set_aside(ledger)

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return rows to train on, and any draws that must go out with them."""
        free = self._free(ledger)
        size, n_draws = self._sizes(ledger, n)
        if ledger.budget.max_cost and not self.set_aside.any():
            size = min(size, even_share(ledger) or size)
        size, draws = min(size, free.size), Proposal.nothing()
        if n_draws:
            spare, repeat = np.flatnonzero(self.set_aside), ledger.budget.repeat
            rows = rng.choice(
                spare, n_draws if repeat else min(n_draws, spare.size), repeat
            )
            draws = Proposal.of(rows, Purpose.CERTIFYING, np.nan)
        if not size:
            return draws
        return Proposal.chosen(self._choose(pool, ledger, free, size, rng)) + draws

    def successor(self, pool: Pool, ledger: Ledger) -> Sampler:
        """Freeze the scorer once training has nothing more to ask or to wait for."""
        if ledger.waiting:
            return self
        size, n_draws = self._sizes(ledger, None)
        goes_on = n_draws or (size and self._free(ledger).size)
        return self if goes_on else self._frozen(pool, ledger)

    def extended(self, ledger: Ledger) -> Self:
        """Give the scorer its share of the new labels, unless draws have gone out."""
        if ledger.certifying.any():
            return self
        split = _split(self.settings.holdout, ledger)
        training = replace(self, split=split)
        # Once training has picked rows, those left are no random sample.
        picked = ledger.row.size or ledger.unasked
        return training if picked else training._with_rows_set_aside(ledger)

    def with_more_rows(self, ledger: Ledger) -> Sampler:
        """Take new rows only if no draws are planned, as with `holdout=0`."""
        if self.settings.holdout != 0:
            return super().with_more_rows(ledger)
        return replace(
            self, set_aside=np.zeros(ledger.owned.size, dtype=bool)
        ).extended(ledger)

    def stop_reason(self, ledger: Ledger) -> None:
        """Return None: a study stops only after its scorer is frozen."""

    def reserve(self, ledger: Ledger) -> float:
        """Return the highest price among the rows that draws will come from."""
        return dearest(ledger, self.set_aside)

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Return what freezing the scorer now would give, but prove nothing of it."""
        findings = self._frozen(pool, ledger).conclude(pool, ledger)
        assert findings.cells is not None
        table = findings.cells.table.assign(lower=0.0, upper=1.0)
        goal = self.settings.drawing_rules.goal
        certificate = unproven(goal, len(table), ledger.n_skipped, _NOT_FROZEN)
        return replace(
            findings,
            cells=replace(findings.cells, table=table, certificate=certificate),
        )

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Give advice only: chosen labels would flatter the scorer."""
        advice = when_stuck(self, pool, ledger) or (
            f"The scorer gets {self.split.n_training:,} labels, and the draws follow."
        )
        return Review(None, None, advice)

    def state(self) -> State:
        """Return the division of the labels, and the rows set aside."""
        split = self.split
        return {
            "set_aside": self.set_aside,
            "labels_to_train": split.n_training,
            "rows_to_set_aside": split.n_set_aside,
            "draws_before_freezing": split.n_early_draws,
            "rounds_to_train": split.training_rounds,
        }

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from `state`."""
        split = LabelSplit(
            state["labels_to_train"],
            state["rows_to_set_aside"],
            state["draws_before_freezing"],
            state["rounds_to_train"],
        )
        return cls(settings, split, state["set_aside"])

    def _choose(
        self, pool: Pool, ledger: Ledger, free: Ints, n: int, rng: np.random.Generator
    ) -> Ints:
        """Return the n free rows whose labels should improve the whole ROC curve most."""
        free = good_value(ledger, answerable(pool, ledger, free, n, rng), n, rng)
        known = self._known(ledger)
        model = self.settings.trainer.fit(pool, known, final=False).model
        if n == free.size:
            return free
        rows = with_top_by_prior(pool, random_list(free, n, rng), free)
        scores = None if model is None else Fit(model).scores(pool, rows)
        return pick_informative(pool, rows, scores, known, n, rng)

    def _frozen(self, pool: Pool, ledger: Ledger) -> "Certifying":
        settings, known = self.settings, self._known(ledger)
        model = settings.trainer.fit(pool, known, final=True).model
        scores = Fit(model).scores(pool)
        cells = learned_cells(
            model, scores, ledger.owned, self.set_aside, settings.n_cells
        )
        cells = over_whole_pool(cells, pool.table, ledger.owned)
        draws = shuffled(cells, self.set_aside, ledger, settings.drawing_rules)
        sampler = Certifying(*draws, self, FrozenScorer.of(model, known, scores))
        sampler.observe(ledger)
        return sampler

    def _with_rows_set_aside(self, ledger: Ledger) -> Self:
        """Set aside what the split still lacks, at random from the rows never asked."""
        free, set_aside = self._free(ledger), self.set_aside.copy()
        n = int(np.clip(self.split.n_set_aside - set_aside.sum(), 0, free.size))
        rng = Stream.SET_ASIDE.generator(self.settings.random_state)
        set_aside[rng.choice(free, n, replace=False)] = True
        return replace(self, set_aside=set_aside)

    def _free(self, ledger: Ledger) -> Ints:
        return np.flatnonzero(
            ledger.affordable() & (ledger.budget.repeat | ~self.set_aside)
        )

    def _known(self, ledger: Ledger) -> LabelledRows:
        """Return the labels that the scorer may see without spoiling a later draw."""
        known = ledger.labelled(~ledger.certifying)
        return known.where(ledger.budget.repeat | ~self.set_aside[known.rows])

    def _sizes(self, ledger: Ledger, n: int | None) -> tuple[int, int]:
        """Return how many rows to train on next, and how many draws go with them."""
        if ledger.out_of_rounds or ledger.money_left < self.reserve(ledger):
            return 0, 0
        split, spent = self.split, ledger.n_charged
        cap, owed = n or ledger.budget.batch_size, split.n_training - spent
        if split.training_rounds is None and owed > 0:
            return min(
                cap or next_batch_size(batch_sizes(split.n_training), spent), owed
            ), 0
        rounds_left = (split.training_rounds or 0) - ledger.n_rounds
        if rounds_left > 0 and owed + split.n_early_draws > 0:
            even = math.ceil((owed + split.n_early_draws) / rounds_left)
            size = min(even, cap or ledger.labels_left)
            last = rounds_left == 1 and self.set_aside.any()
            n_draws = min(split.n_early_draws, size) if last else 0
            return max(min(size - n_draws, owed), 0), n_draws
        # The scorer has had its share, but is no use before it knows both classes.
        enough = _ENOUGH_TO_FREEZE if self.settings.holdout == "auto" else 1
        if ledger.waiting or self._known(ledger).n_rarer >= enough:
            return 0, 0
        size = cap or even_share(ledger, power=0) or max(_SMALLEST_SEARCH, spent // 5)
        return min(size, ledger.labels_left), 0


@dataclass
class Certifying(CellDraws):
    """Draws set-aside rows within the cells of a frozen scorer."""

    training: Training
    scorer: FrozenScorer
    name = "certifying"

    @property
    def goal(self) -> str:
        """That of its training."""
        return self.training.goal

    def extended(self, ledger: Ledger) -> Sampler:
        """Go back to training if no draw depends on these cells yet."""
        return self if ledger.certifying.any() else self.training.extended(ledger)

    def with_more_rows(self, ledger: Ledger) -> Sampler:
        """Go back to training, if that can take new rows."""
        return self.training.with_more_rows(ledger)

    def check_erasing(self) -> None:
        """Refuse if the frozen scorer is the user's, which only its rows bring back."""
        if self.scorer.model is not None and self.scorer.model.is_code:
            raise CampaignError(
                "No row was erased: the cells were cut by a scorer of your own, which is "
                "fitted again from these rows whenever the campaign is opened. Start a "
                "campaign on the other rows with their labels() as y, and delete this file."
            )

    def after_corrections(self, ledger: Ledger) -> str | None:
        """Say so if the frozen scorer was trained on many labels that have changed."""
        trained = self.scorer.trained_on
        trained = trained.where(ledger.are_kept(trained.rows))
        n_wrong = int((ledger.by_row()[trained.rows] != trained.y).sum())
        if n_wrong <= _HARMLESS_SHARE * trained.y.size:
            return None
        return (
            f"The cells were frozen on {n_wrong:,} labels that have since changed. They "
            "stay, and the certificate still holds for them, but they may rank poorly. To "
            "train afresh, and give up the certificate, use `init --from`."
        )

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Order the cells by their draws, and the rows within them by a scorer."""
        training = self.training
        return self.scorer.findings(
            self, training.set_aside, training.settings, pool, ledger
        )

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Say what further labels can still do."""
        findings = self.conclude(pool, ledger)
        assert findings.cells is not None
        advice = "More labels would go to the scorer."
        if ledger.certifying.any():
            advice = (
                "The cells are frozen, so further labels would narrow the intervals, bring "
                "a proof nearer and refine the order within cells; "
                f"{self.n_available(ledger):,} rows are left for that."
            )
        return Review(
            findings.estimate,
            findings.cells.certificate,
            when_stuck(self, pool, ledger) or advice,
        )

    def state(self) -> State:
        """Return the state of both phases, and the frozen scorer."""
        partition = self.cells.partition
        assert isinstance(partition, LearnedCells)
        edges = {"cell_edges": partition.edges}
        return self.training.state() | super().state() | self.scorer.state() | edges

    @classmethod
    def restore(
        cls, state: State, settings: Settings, pool: Pool, ledger: Ledger
    ) -> Self:
        """Rebuild it from `state`."""
        scorer = FrozenScorer.restore(state, settings, pool)
        partition = LearnedCells(scorer.model, state["cell_edges"])
        draws = restored(state, partition, ledger, settings.drawing_rules)
        return cls(*draws, Training.restore(state, settings, pool, ledger), scorer)


def _split(holdout: Any, ledger: Ledger) -> LabelSplit:
    """Divide the labels that the money will buy. With no draws, it all goes to training."""
    budget = ledger.budget if holdout == 0 else budget_in_labels(ledger)
    return split_labels(holdout, budget, int(ledger.askable.sum()))

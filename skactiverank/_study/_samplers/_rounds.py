"""What the samplers that choose and draw in every round have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Fit, Trainer
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._curves import TO_TEACH, Choice
from skactiverank._quality._draws import capped, draw_systematic
from skactiverank._quality._estimate import Estimate
from skactiverank._study._choosing._candidates import (
    answerable,
    batch_sizes,
    next_batch_size,
    random_list,
    with_top_by_prior,
)
from skactiverank._study._ledger import Ledger, Proposal, Purpose
from skactiverank._study._sampler import Findings, Review, Sampler, State
from skactiverank._study._samplers._delivery import FairScores, banded_findings
from skactiverank._study._samplers._spending import (
    CHOICE_POWER,
    DRAW_POWER,
    bargains,
    even_share,
    labels_in_reach,
)
from skactiverank._study._settings import Settings

# The learning curve gets a point each time the questions have grown by this factor.
_CURVE_STEP = 1.1
# In between, the scorer is refitted when either class has grown by this factor.
_CLASS_STEP = 1.3

_PER_EVENT, _MOST_SPARE = 100, 2000
# Where events are more common than this, too many of the stand-ins would be wrong.
_HIGHEST_RATE = 0.25

# The last round asks for more than the money should buy, and the cap cuts it short.
_OVERBOOKED = 1.3
# Draws stand for the pool only while the money left covers this share of its free rows.
_AFFORDABLE_SHARE = 0.99


def is_on_curve(ledger: Ledger) -> bool:
    """Say whether the last round brought the questions past a step of the curve."""
    return (
        ledger.n_rounds > 0 and _last_step(ledger.round, _CURVE_STEP) == ledger.n_rounds
    )


def labels_worth_a_fit(ledger: Ledger) -> LabelledRows:
    """Return the labels up to the last round that added enough for a new fit.

    Rounds of the usual size always do. The rule reads the ledger alone, so a campaign
    that is opened anew for each row asks what `fit` would.
    """
    last = max(
        _last_step(ledger.round, _CURVE_STEP),
        *(_last_step(ledger.round[ledger.label == y], _CLASS_STEP) for y in (0, 1)),
    )
    return ledger.labelled(ledger.round <= last)


def _last_step(rounds: Ints, factor: float) -> int:
    """Return the last of these rising rounds at which their count passed a power."""
    steps = np.floor(np.log(np.arange(rounds.size + 1) + 1) / np.log(factor))
    return int(rounds[np.diff(steps) > 0].max(initial=0))


@dataclass
class KeptFit:
    """A fit, what it was fitted on, and the scores that it has given."""

    pool: Pool
    known: LabelledRows
    fit: Fit
    _scores: Floats = field(init=False)

    def __post_init__(self) -> None:
        self._scores = np.full(self.pool.n_rows, np.nan)

    def is_of(self, pool: Pool, known: LabelledRows) -> bool:
        """Say whether fitting on these labels would give this fit again."""
        return (
            pool is self.pool
            and np.array_equal(known.rows, self.known.rows)
            and np.array_equal(known.y, self.known.y)
        )

    def scores(self, rows: Ints) -> Floats:
        """Return the scorer's log-odds for some rows of the pool."""
        new = rows[np.isnan(self._scores[rows])]
        self._scores[new] = self.fit.scores(self.pool, new)
        return self._scores[rows]


def with_presumed(pool: Pool, ledger: Ledger, known: LabelledRows) -> LabelledRows:
    """Return the labels, and then any stand-ins. These only train, and count nowhere.

    Chargebacks come from all over the pool, and no non-event comes with them. A scorer
    that saw them alone would take whatever is ordinary for risky.
    """
    given = pool.training_labels(ledger.given().y)
    surplus = int(2 * given.sum() - given.size)
    drawn = ledger.bought & (ledger.purpose == Purpose.DRAWN)
    if surplus <= 0 or not drawn.any():
        return known
    if (
        np.average(ledger.label[drawn], weights=1 / ledger.chance[drawn])
        > _HIGHEST_RATE
    ):
        return known
    others = np.setdiff1d(np.flatnonzero(ledger.askable), known.rows)
    n = min(_PER_EVENT * surplus, surplus + _MOST_SPARE, others.size // 2)
    # Other rows for each fit, so that no event stays hidden among them.
    rows = Stream.PRESUMED.generator(pool.seed, known.y.size).choice(
        others, n, replace=False
    )
    return LabelledRows(
        np.append(known.rows, rows), np.append(known.y, np.zeros_like(rows))
    )


@dataclass
class ChooseAndDraw(Sampler):
    """Refits its scorer, chooses part of a round, and draws the rest with known chances.

    It stores no state: all that it knows is in the ledger.
    """

    follows_live_rows = True
    choice: ClassVar[Choice] = TO_TEACH
    """How its chosen rows differ from others of their score."""
    price_power: ClassVar[float] = CHOICE_POWER
    """How far most of its rows lean to low prices."""
    settings: Settings
    _kept: KeptFit | None = field(default=None, init=False, repr=False, compare=False)

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        """Return rows that are chosen, and rows drawn with known chances."""
        free = np.flatnonzero(ledger.affordable())
        if not (most := min(ledger.labels_left, free.size)):
            return Proposal.nothing()
        planned = ledger.n_charged + labels_in_reach(ledger, self.price_power)
        usual = self._usual_size(ledger, planned)
        if not (size := min(round_size(ledger, n, usual, self.price_power), most)):
            return Proposal.nothing()
        on_curve = is_on_curve(ledger) and self._can_be_judged(ledger)
        trainer, known = self._training(pool, ledger, free, rng)
        trained = with_presumed(pool, ledger, known)
        if on_curve:
            fit = trainer.fit_held_out(pool, trained, final=False)
            self._kept = KeptFit(pool, trained, fit)
        elif self._kept is None or not self._kept.is_of(pool, trained):
            self._kept = KeptFit(pool, trained, trainer.fit(pool, trained, final=False))
        listed = self._listed(pool, free, size, rng)
        rows = np.sort(with_top_by_prior(pool, listed, free))
        fit, by_scorer = self._kept.fit, self._kept.scores(rows)
        log_odds = self._guide(fit, pool, trained, rows, by_scorer, rng)

        n_free = int(ledger.free().sum())
        is_fair = free.size >= _AFFORDABLE_SHARE * n_free
        n_drawn = self._n_drawn(pool, ledger, size) if is_fair else 0
        proposal = Proposal.nothing()
        if n_chosen := size - n_drawn:
            options = answerable(pool, ledger, rows, n_chosen, rng)
            options = self._narrowed(pool, ledger, options, n_chosen, rng)
            scores = (
                None if fit.model is None else log_odds[np.searchsorted(rows, options)]
            )
            chosen = self._choose(fit, pool, ledger, options, scores, n_chosen, rng)
            proposal = Proposal.chosen(chosen)
        if n_drawn:
            # Draws come from the plain random list only, so that their chances are known.
            others = np.setdiff1d(np.sort(listed), proposal.rows, assume_unique=True)
            rest = np.searchsorted(rows, others)
            share = rest.size / max(
                free.size + pool.n_whole - pool.n_rows - n_chosen, 1
            )
            chances = self._chances(ledger, log_odds[rest], n_drawn)
            leaning = self._leaning(ledger, others, log_odds[rest], chances)
            if np.ptp(leaning):
                chances = capped(chances * leaning, n_drawn)
            drawn = draw_systematic(log_odds[rest], chances, rng)
            proposal += Proposal.of(
                rows[rest[drawn]], Purpose.DRAWN, share * chances[drawn]
            )
        if not (on_curve and is_fair):
            return proposal
        sampled = by_scorer[np.searchsorted(rows, listed)]
        fair = FairScores.of_sample(fit, listed, sampled, pool, ledger)
        return replace(proposal, auc_so_far=fair.assessment(self.choice).auc())

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Deliver the calibrated scorer, with cells that are bands of its probability."""
        trainer = replace(self.settings.trainer, varied=True)
        trained = with_presumed(pool, ledger, ledger.labelled())
        fit = trainer.fit_held_out(pool, trained, final=True)
        return banded_findings(fit, self.choice, self.settings, pool, ledger)

    def review(self, pool: Pool, ledger: Ledger) -> Review:
        """Give the estimate, and the goal's own advice."""
        findings = self.conclude(pool, ledger)
        assert findings.cells is not None
        assert findings.estimate is not None
        assert findings.assessment is not None
        sentences = self._advice(findings.estimate, findings.assessment, pool, ledger)
        advice = " ".join(filter(None, sentences))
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

    @abstractmethod
    def _advice(
        self, estimate: Estimate, assessment: Assessment, pool: Pool, ledger: Ledger
    ) -> list[str | None]:
        """Return the sentences of a review, with None for one that does not apply."""

    @abstractmethod
    def _n_drawn(self, pool: Pool, ledger: Ledger, size: int) -> int:
        """Return how many of a round's rows to draw."""

    @abstractmethod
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
        """Return n of the rows, which are scored unless there is no scorer yet."""

    @abstractmethod
    def _chances(self, ledger: Ledger, log_odds: Floats, n: int) -> Floats:
        """Return each row's chance of being among n draws, whatever its price."""

    def _usual_size(self, ledger: Ledger, planned: int) -> int:
        """Return the next round's size, if about `planned` labels are bought in all."""
        return next_batch_size(batch_sizes(planned), ledger.n_charged)

    def _training(
        self, pool: Pool, ledger: Ledger, free: Ints, rng: np.random.Generator
    ) -> tuple[Trainer, LabelledRows]:
        """Return how to fit this round's scorer, and on which labels."""
        return self.settings.trainer, ledger.labelled()

    def _can_be_judged(self, ledger: Ledger) -> bool:
        return True

    def _leaning(
        self, ledger: Ledger, rows: Ints, log_odds: Floats, chances: Floats
    ) -> Floats:
        """Return a positive factor on each row's chance, for what drawing it costs."""
        return bargains(ledger, rows, DRAW_POWER)

    def _listed(self, pool: Pool, free: Ints, n: int, rng: np.random.Generator) -> Ints:
        """Return the simple random sample of free rows that this round scores."""
        return random_list(free, n, rng)

    def _guide(
        self,
        fit: Fit,
        pool: Pool,
        known: LabelledRows,
        rows: Ints,
        log_odds: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Return the log-odds to choose and draw by, given the scorer's."""
        return log_odds

    def _narrowed(
        self, pool: Pool, ledger: Ledger, rows: Ints, n: int, rng: np.random.Generator
    ) -> Ints:
        """Return n or more of the rows, to choose from."""
        return rows


def round_size(
    ledger: Ledger, n: int | None, usual: int, power: float = CHOICE_POWER
) -> int:
    """Return the rows to ask for: n, the batch size or `usual`, within a round's share."""
    asked_for, in_reach = n or ledger.budget.batch_size, labels_in_reach(ledger, power)
    size = asked_for or usual
    if (even := even_share(ledger, power)) is not None:
        size = min(even, asked_for or even)
    if size >= in_reach and in_reach < ledger.labels_left:
        return min(math.ceil(_OVERBOOKED * in_reach), asked_for or ledger.labels_left)
    return size

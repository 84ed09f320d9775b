"""The usual ways to buy labels, to compare against."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import Calibration
from skactiverank._models._scorers import Trainer
from skactiverank._ranking import ByScore, Calibrated, PoolScores, Ranking, Scorer
from skactiverank._sampling._appraisal import Appraisal, calibrated
from skactiverank._sampling._choosing import ModalStrategy, answerable, next_batch_size
from skactiverank._sampling._rankings import flat_ranking
from skactiverank._sampling._spending import dearest
from skactiverank._study import (
    NO_LABEL,
    Findings,
    LabelledRows,
    Ledger,
    Pool,
    Proposal,
    Purpose,
    Sampler,
)


@dataclass
class _Baseline(Sampler):
    trainer: Trainer

    @abstractmethod
    def _batch_sizes(self, n_labels: int) -> list[int]: ...

    @abstractmethod
    def _choose(
        self,
        pool: Pool,
        known: LabelledRows,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Proposal: ...

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        free: Ints = np.flatnonzero(ledger.affordable())
        planned = next_batch_size(
            self._batch_sizes(ledger.most_labels), ledger.n_charged
        )
        size = min(
            n or ledger.budget.batch_size or planned, ledger.labels_left, free.size
        )
        if not size or ledger.money_left < self.reserve(ledger):
            return Proposal.nothing()
        free = answerable(pool, ledger, free, size, rng)
        return self._choose(pool, ledger.labelled(), free, size, rng)


class RandomLabels(_Baseline):
    """Asks about rows at random, in one round."""

    name = "random labels"

    def reserve(self, ledger: Ledger) -> float:
        """Return the highest price, so that the sample does not end on cheap rows."""
        return dearest(ledger, ledger.askable)

    def stop_reason(self, ledger: Ledger) -> str | None:
        """Return why there is nothing more to ask."""
        spent = ledger.money_left < self.reserve(ledger)
        return ledger.stop_reason or ("budget" if spent else None)

    def _batch_sizes(self, n_labels: int) -> list[int]:
        return [n_labels]

    def _choose(
        self,
        pool: Pool,
        known: LabelledRows,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Proposal:
        chance = n / (free.size + pool.n_whole - pool.n_rows)
        return Proposal.of(rng.choice(free, n, replace=False), Purpose.DRAWN, chance)

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Calibrate the scorer, and judge it on its held-out scores."""
        fit = self.trainer.fit_held_out(pool, ledger.labelled(), final=True)
        scores = fit.scores(pool)
        assessment = Appraisal.of_pool(fit, scores, pool, ledger).assessment()
        model = fit.model
        if model is not None:
            model, scores, assessment = calibrated(model, scores, assessment, pool)
        ranking = _ranking(model, scores, pool, ledger)
        return Findings(ranking, assessment.estimate(), assessment)


@dataclass
class UncertainLabels(_Baseline):
    """Asks about the rows that a modAL strategy picks, refitting after each round."""

    strategy: ModalStrategy
    name = "uncertain labels"

    def rehearse(self, pool: Pool) -> None:
        """Try the strategy on made-up labels, so that failing costs no label."""
        rows = np.arange(100) % pool.n_rows
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                known = LabelledRows(rows, np.arange(100) % 2)
                self._choose(pool, known, rows, 2, np.random.default_rng(0))
        except Exception as error:
            raise ValueError(
                "query_strategy failed on a trial fit, so no label was bought. It must "
                "work on a plain classifier with predict_proba, as the functions in "
                f"modAL.uncertainty do. It said: {error}"
            ) from error

    def _batch_sizes(self, n_labels: int) -> list[int]:
        sizes: list[int] = []
        while (spent := sum(sizes)) < n_labels:
            sizes.append(min(int(np.clip(spent // 4, 50, 250)), n_labels - spent))
        return sizes

    def _choose(
        self,
        pool: Pool,
        known: LabelledRows,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Proposal:
        model = self.trainer.fit(pool, known, final=False).model
        return Proposal.chosen(self.strategy.choose(pool, model, free, n, rng))

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        """Deliver the scorer as it is. Chosen labels alone cannot judge it."""
        fit = self.trainer.fit(pool, ledger.labelled(), final=True)
        model, scores = fit.model, fit.scores(pool)
        if model is not None and not model.is_points:
            model = Calibrated(model, Calibration.identity())
            scores = model.calibrated(scores)
        return Findings(_ranking(model, scores, pool, ledger))


def _ranking(
    model: Scorer | None, scores: Floats, pool: Pool, ledger: Ledger
) -> Ranking:
    if model is None:
        return flat_ranking(pool, ledger)
    stands_for = pool.rows_stood_for(ledger.owned == NO_LABEL)
    return Ranking(ByScore(model), PoolScores.tally(scores, stands_for))

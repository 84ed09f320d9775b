"""The usual ways to buy labels, to compare against."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._models._rules import ByScore
from skactiverank._models._scorers import Calibrated, Scorer, Trainer
from skactiverank._quality._calibration import Calibration
from skactiverank._study._choosing._candidates import answerable, next_batch_size
from skactiverank._study._ledger import NO_LABEL, Ledger, Proposal, Purpose
from skactiverank._study._sampler import Findings, Sampler
from skactiverank._study._samplers._cells import flat_ranking
from skactiverank._study._samplers._delivery import FairScores, calibrated
from skactiverank._study._samplers._spending import dearest


@dataclass(frozen=True)
class ModalStrategy:
    """Calls one of modAL's functions on a plain classifier.

    Its `ActiveLearner` class does not work with current scikit-learn.
    """

    query: Callable[..., Any]

    @classmethod
    def uncertainty(cls) -> Self:
        """Return modAL's uncertainty sampling."""
        try:
            from modAL.uncertainty import uncertainty_sampling
        except ImportError as error:
            raise ImportError(
                "UncertaintySamplingRanker needs modAL. Install skactiverank with the "
                "extra `modal`, or run `pip install modAL-python`. The package named "
                "`modAL` is an unrelated project."
            ) from error
        return cls(uncertainty_sampling)

    def choose(
        self,
        pool: Pool,
        model: Scorer | None,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Ints:
        """Return n of the free rows; with no model yet, at random."""
        # Among tied rows modAL takes a contiguous block, which shuffling makes random.
        free = rng.permutation(free)
        if model is None or n == free.size:
            return free[:n]
        classifier = model.shown(np.arange(2), 1)
        with _global_seed(int(rng.integers(2**31))):
            answer = self.query(classifier, pool.table.take(free).raw, n_instances=n)
        picks = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
        if picks.shape != (n,) or np.intersect1d(picks, np.arange(free.size)).size != n:
            raise ValueError(f"query_strategy must return {n} distinct positions in X.")
        return free[picks]


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed the global state that modAL breaks ties with, and put it back after."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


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
        assessment = FairScores.of_pool(fit, scores, pool, ledger).assessment()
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

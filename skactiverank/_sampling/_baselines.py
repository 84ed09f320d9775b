"""The usual ways to buy labels, to compare against. Every label goes to training."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from skactiverank._arrays import Ints
from skactiverank._sampling._choosing import ModalStrategy, answerable, next_batch_size
from skactiverank._sampling._rankings import scorer_ranking
from skactiverank._sampling._trainer import ScorerTrainer
from skactiverank._study import Findings, LabelledRows, Ledger, Pool, Proposal, Sampler


@dataclass
class _Baseline(Sampler):
    trainer: ScorerTrainer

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
    ) -> Ints: ...

    def propose(
        self, pool: Pool, ledger: Ledger, n: int | None, rng: np.random.Generator
    ) -> Proposal:
        free: Ints = np.flatnonzero(ledger.free())
        planned = next_batch_size(
            self._batch_sizes(ledger.most_labels), ledger.n_charged
        )
        size = min(
            n or ledger.budget.batch_size or planned, ledger.labels_left, free.size
        )
        if not size:
            return Proposal.nothing()
        free = answerable(pool, ledger, free, size, rng)
        return Proposal.chosen(self._choose(pool, ledger.labelled(), free, size, rng))

    def conclude(self, pool: Pool, ledger: Ledger) -> Findings:
        model = self.trainer.fit(pool, ledger.labelled(), final=True)
        return Findings(scorer_ranking(model, pool, ledger))


class RandomLabels(_Baseline):
    """Asks about rows at random, in one round."""

    name = "random labels"

    def _batch_sizes(self, n_labels: int) -> list[int]:
        return [n_labels]

    def _choose(
        self,
        pool: Pool,
        known: LabelledRows,
        free: Ints,
        n: int,
        rng: np.random.Generator,
    ) -> Ints:
        return rng.choice(free, n, replace=False)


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
    ) -> Ints:
        model = self.trainer.fit(pool, known, final=False)
        return self.strategy.choose(pool, model, free, n, rng)

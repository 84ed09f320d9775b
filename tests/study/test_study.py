"""Answers that come late and in parts, and results that change nothing."""

import pickle

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._campaign._create import Plan, create_file
from skactiverank._rankers._active import settings_of
from skactiverank._rankers._labels import read_owned
from skactiverank._study._ledger import PENDING, Proposal
from skactiverank._study._sampler import Sampler
from skactiverank._study._samplers._start import SAMPLERS, start_study
from skactiverank._tables._source import as_table


def new_study(X, seed=0, **settings):
    settings = settings_of(ActiveBipartiteRanker(**settings), seed)
    owned, classes = read_owned(None, len(X), None, None)
    return start_study(settings, as_table(X), None, owned, classes)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"holdout": 30},
        {"holdout": 30, "n_rounds": 2},
        {"partition": "quantile", "n_cells": 3, "policy": "active-rank"},
    ],
)
def test_answers_in_parts_and_results_midway_change_nothing(settings, credit):
    X, y = credit[0][["utilisation", "late_payments"]], credit[1]
    settings = {"budget": 120, **settings}
    fitted = ActiveBipartiteRanker(**settings, random_state=0).fit(X, y)
    study = new_study(X, **settings)

    def everything():
        ledger = study.ledger
        state = study.sampler.name, study.sampler.state(), study.history
        return pickle.dumps([state, ledger.row, ledger.label, ledger.budget])

    while (tickets := study.ask()).size:
        for part in np.array_split(tickets[::-1], 2):
            study.tell(part, y[study.ledger.row[part]])
            before = everything()
            result = study.result()
            assert everything() == before
    assert np.array_equal(study.ledger.row, fitted.labels_.index)
    assert np.array_equal(
        result.findings.ranking.log_odds(as_table(X)), fitted.decision_function(X)
    )


def test_a_new_sampler_is_stored_with_no_change_to_storage(
    grades, tmp_path, monkeypatch
):
    class InOrder(Sampler):
        name = "in order"

        def __init__(self, order, done):
            self.order, self.done = order, done

        def propose(self, pool, ledger, n, rng):
            self.done += n
            return Proposal.chosen(self.order[self.done - n : self.done])

        def conclude(self, pool, ledger):
            raise NotImplementedError

        def state(self):
            return {"order": self.order, "done": self.done}

        @classmethod
        def restore(cls, state, settings, pool, ledger):
            return cls(**state)

    monkeypatch.setitem(SAMPLERS, InOrder.name, InOrder)
    file = create_file(tmp_path / "c.db", Plan(grades[0]))
    with file.step() as draft:
        draft.study.sampler = InOrder(np.arange(2000)[::-1], 0)
    batches = [sorted(Campaign.open(file.path).ask(2).index) for _ in range(2)]
    assert batches == [[1998, 1999], [1996, 1997]]


def test_pending_rows_reserve_budget_and_are_not_asked_again(credit):
    study = new_study(credit[0], budget=100, holdout=15)
    batches = [study.ask(30) for _ in range(5)]
    assert [batch.size for batch in batches] == [30, 30, 25, 0, 0]
    assert len(set(study.ledger.row)) == 85
    assert study.stop_reason is None


@pytest.mark.slow
def test_intervals_cover_when_events_are_answered_five_times_faster():
    X, rates = np.repeat([0, 1], 600)[:, None], np.array([0.1, 0.3])
    missed = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = (rng.random(1200) < rates[X[:, 0]]).astype(int)
        study = new_study(
            X, seed, partition="segments", policy="passive", stop="budget"
        )
        study.ask(1000)
        labels = y[study.ledger.row]
        arrival = np.argsort(rng.exponential(np.where(labels == 1, 1, 5)))
        wrong = False
        for part in np.array_split(arrival, 10):
            study.tell(part, labels[part])
            lower, upper = study.sampler.evidence.intervals
            wrong |= ((rates < lower) | (rates > upper)).any()
        missed.append(wrong)
        assert study.sampler.evidence.n_labels.sum() == 1000
        assert not (study.ledger.label == PENDING).any()
    assert np.mean(missed) <= 0.05


def test_the_joint_region_uses_only_draws_asked_before_the_first_gap(grades):
    X, y = grades
    study = new_study(X, partition="segments", policy="passive")
    tickets = study.ask(400)
    answered = np.delete(tickets, 100)
    study.tell(answered, y[study.ledger.row[answered]])
    assert study.sampler.evidence.n_labels.sum() > 300
    events, labels = study.sampler.evidence.in_sequence.sum(axis=1)
    assert (events, labels) == (y[study.ledger.row[:100]].sum(), 100)
    study.tell(tickets[100:101], y[study.ledger.row[100:101]])
    assert study.sampler.evidence.in_sequence is None

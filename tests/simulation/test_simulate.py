import numpy as np
import pytest

from skactiverank import labels_needed, metrics, scenarios, simulate
from skactiverank.exceptions import RankingWarning


def test_scenarios_follow_the_paper():
    assert [scenarios.paper(i).size for i in (1, 2, 3, 4)] == [16, 64, 64, 16]
    assert scenarios.paper(2)[[0, 32]] == pytest.approx([0.1, 0.15])
    assert scenarios.paper(4)[5:9] == pytest.approx([0.35, 0.6, 0.25, 0.5])
    with pytest.raises(ValueError, match="scenarios 1, 2, 3 and 4"):
        scenarios.paper(5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "reason", "column"),
    [
        ("guaranteed", "order_certified", "regret_bound"),
        ("posterior", "posterior", "regret_estimate"),
    ],
)
def test_stops_at_the_first_round_where_the_rule_holds(stop, reason, column):
    run = simulate(scenarios.paper(4), stop=stop)
    assert run.stop_reason == reason
    assert (run.history[column] <= 0.05).tolist() == [False] * (
        len(run.history) - 1
    ) + [True]
    assert run.history[column].iloc[-1] == getattr(run.certificate, column)
    assert run.regret == metrics.roc_regret(run.scores, scenarios.paper(4))


def test_stop_on_budget_goes_past_the_certificate_and_past_elimination():
    for policy in ("adaptive", "active-rank"):
        run = simulate([0.1, 0.6], policy=policy, stop="budget", budget=10**8)
        assert (run.n_labels, run.stop_reason) == (10**8, "budget")
        assert run.certificate.certified


def test_the_adaptive_policy_eliminates_all_cells_once_certified():
    run = simulate([0.1, 0.3, 0.6], stop="policy")
    assert (run.stop_reason, run.certificate.certified) == ("eliminated", True)


def test_adaptive_draws_go_to_the_cells_in_doubt():
    counts = simulate([0.02, 0.2, 0.6, 0.62]).counts
    assert counts[2:].min() > 2 * counts[:2].max()


def test_auc_is_cheaper_to_certify_than_the_whole_curve():
    roc, auc = (simulate(scenarios.paper(4), target=t) for t in ("roc", "auc"))
    assert auc.n_labels < roc.n_labels
    assert auc.regret == metrics.auc_regret(auc.scores, scenarios.paper(4))


def test_cells_of_no_mass_are_never_drawn():
    run = simulate([0.1, 0.9, 0.5], [1, 0, 1])
    assert run.counts[1] == 0
    assert run.certificate.n_cells == 2


def test_one_cell_warns():
    with pytest.warns(RankingWarning, match="AUC of 0.5"):
        assert simulate([0.3]).certificate.certified


def test_the_forecast_of_more_labels_is_of_the_right_size():
    early = simulate(scenarios.credit(), budget=2000).certificate
    needed = simulate(scenarios.credit()).n_labels
    assert 0.5 < (2000 + early.more_labels) / needed < 2
    assert f"about {early.more_labels:,} more labels" in " ".join(str(early).split())


@pytest.mark.slow
def test_labels_needed_orders_the_rules_and_admits_defeat():
    cost = labels_needed([0.05, 0.1, 0.12, 0.4], n_runs=2)
    assert cost["posterior"] < cost["guaranteed"] < cost["policy"] < np.inf
    assert np.isinf(labels_needed([0, 0], n_runs=1)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"means": [0.1, 1.1]}, r"must lie in \[0, 1\]"),
        ({"delta": 1}, "delta must be"),
        ({"epsilon": 0}, "epsilon must be"),
        ({"policy": "greedy"}, "policy must be one of 'adaptive'"),
        ({"stop": "budget"}, "needs a budget"),
        ({"budget": 0}, "budget"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"means": [0.1, 0.2], **arguments})


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        ([0, 0], "at least one draw"),
        ([999, 0], "at most n"),
        ([0.5, 1], "one integer"),
        ([-1, 2], "between 0"),
    ],
)
def test_a_policy_that_breaks_the_contract_is_named(draws, message):
    class Mine:
        def allocate(self, view, n):
            return draws

    with pytest.raises(ValueError, match=f"Mine.allocate must return {message}"):
        simulate([0.1, 0.2], policy=Mine())

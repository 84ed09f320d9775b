"""Random work by two labellers and an owner, against a plain model of Undo."""

from collections import Counter
from copy import deepcopy

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._campaign import Screen, Team, offer_round
from skactiverank._campaign._rescue import _from_log
from skactiverank._campaign._storage._remains import opened
from skactiverank._campaign._team import Refusal
from skactiverank._study._ledger import SKIPPED
from skactiverank.exceptions import CampaignError

BUDGET = 10
LABELLERS = ("ann", "bob")


class Model:
    """Each action remembers the one value that it overwrote, and Undo puts that back."""

    def __init__(self):
        self.said = {}  # by who and row: the role and the label
        self.stacks = {who: [] for who in (*LABELLERS, "owner")}

    def of_role(self, row, role):
        found = [y for (_, r), (as_, y) in self.said.items() if (r, as_) == (row, role)]
        return found[0] if found else None

    def label(self, row):
        said = (self.of_role(row, role) for role in ("ruling", "first", "second"))
        return next((y for y in said if y is not None), None)

    def labels(self):
        both = {row: self.label(row) for _, row in self.said}
        return {row: y for row, y in both.items() if y != SKIPPED}

    def say(self, who, row, label):
        before = self.said.get((who, row))
        role = "first" if self.of_role(row, "first") is None else "second"
        role = "ruling" if who == "owner" else before[0] if before else role
        self.stacks[who].append((row, label, before))
        self.said[who, row] = role, label

    def put_off(self, who, row):
        self.stacks[who].append((row, "later", None))

    def undo(self, who):
        """Return the row of the action that is reversed, or None if all are final."""
        final = set()
        for action in self.stacks[who][::-1]:
            row, label, before = action
            is_ruled = (
                who != "owner" and label != "later" and ("owner", row) in self.said
            )
            if is_ruled or row in final:
                final.add(row)
                continue
            self.stacks[who] = [a for a in self.stacks[who] if a is not action]
            if label != "later":
                del self.said[who, row]
                self.said |= {(who, row): before} if before else {}
            return row
        return None


def act(step, model, rng):
    """Do one random thing to both, and return its kind."""
    who = rng.choice(["ann", "bob", "owner"], p=[0.45, 0.45, 0.1])
    label = int(rng.choice([0, 1, SKIPPED], p=[0.4, 0.4, 0.2]))
    kind = rng.choice(["answer", "later", "change", "undo"], p=[0.4, 0.1, 0.2, 0.3])
    screen, now = Screen(who), step.assignments
    if kind == "undo":
        if (row := model.undo(who)) is None:
            with pytest.raises(Refusal, match="Nothing is left"):
                step.undo(who, now.turns[who])
            return "nothing to undo"
        assert step.undo(who, now.turns[who]).row == row
        step.bring_back(screen, row)
    elif who == "owner":
        if not (rows := sorted({row for _, row in model.said})):
            return None
        row, kind = rows[rng.integers(len(rows))], "settle"
        step.settle(who, row, label, "", now.cases[row].version)
        model.say(who, row, label)
    elif kind == "change":
        rows = [r for w, r in model.said if w == who and ("owner", r) not in model.said]
        if (
            not rows
            or model.said[who, row := rows[rng.integers(len(rows))]][1] == label
        ):
            return None
        step.answer(screen, row, label, replaces=now.opinions[who][row].entry)
        model.say(who, row, label)
    elif (case := step.take(screen, even_if_put_off=True)) is None:
        return None
    elif kind == "later":
        step.put_off(screen, case.row)
        model.put_off(who, case.row)
    else:
        assert (who, case.row) not in model.said
        assert step.answer(screen, case.row, label) is None
        model.say(who, case.row, label)
    return kind


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_undo_reverses_ones_own_last_action_and_nobody_elses(grades, tmp_path, seed):
    ranker = ActiveBipartiteRanker(
        "segments", budget=BUDGET, batch_size=4, stop="budget", random_state=0
    )
    campaign = Campaign.create(tmp_path / "c.db", grades[0][:400], ranker=ranker)
    team, model, kinds = Team(campaign), Model(), Counter()
    rng = np.random.default_rng(seed)
    with team.step() as step:
        step.double_share = 0.5
    for _ in range(150):
        with team.step() as step:
            is_due = step.is_round_due()
        if is_due:
            offer_round(campaign)
        before = deepcopy(model)
        try:
            with team.step() as step:
                kinds[act(step, model, rng)] += 1
        except CampaignError as error:  # only a spent budget may refuse a change
            if "exceed the budget" not in str(error) or len(before.labels()) < BUDGET:
                raise
            model = before
        assert campaign.labels().to_dict() == model.labels()
        with opened(campaign.path) as file:  # what is left if the ledger is damaged
            assert _from_log(file).labels == model.labels()
        assert len(model.labels()) + len(campaign.pending()) <= BUDGET
        with team.step() as step:
            kept = step.assignments
        said = {(w, r): o.label for w in LABELLERS for r, o in kept.opinions[w].items()}
        assert said == {k: y for k, (role, y) in model.said.items() if role != "ruling"}
    assert min(kinds[k] for k in ("answer", "later", "change", "undo", "settle")) > 0
    with Team(Campaign.open(campaign.path)).step() as step:
        assert step.assignments.cases == kept.cases

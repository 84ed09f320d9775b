"""Reject inference with test loans.

A lender's underwriters refused most applicants with late payments or high utilisation,
so its history says little about them. Guessing their outcomes adds no information, but
a few test loans do. This tutorial grants those where they could change a decision, sets
a cut-off, and tests the scorecard on next year's outcomes. The portfolio is simulated.
"""

# %% The accepted loans
# The history has an outcome for each accepted applicant, and NaN for the others. The
# refused applicants' outcomes stay hidden until a test loan pays for one.
import numpy as np

import skactiverank
from skactiverank import ActiveBipartiteRanker, Scorecard, backtest, datasets
from skactiverank.plots import BacktestDisplay
from skactiverank.report import write_report

X, y = datasets.make_credit(12_000, random_state=0)
X = X.drop(columns="applied_on").assign(burden=X["amount"] / X["income"])
pool, outcomes, later, later_outcomes = X[:6000], y[:6000], X[6000:], y[6000:]
judgement = np.random.default_rng(0).normal(0, 0.8, len(X))
by_old_rule = X["late_payments"] + 3 * X["utilisation"] + judgement < 1.7
accepted = by_old_rule[:6000]
history = outcomes.where(accepted)
print(f"Accepted: {accepted.sum():,} of {len(pool):,}; defaults: {history.mean():.1%}")


# %% Test loans near the cut-off
# A default loses nine times what a good loan earns, so a loan breaks even at 10%. The
# lender can lend 3,000,000, and wait for two rounds. Policy forbids lending after four
# late payments, so those applicants get an infinite price. The card's risk may only
# rise with the columns marked 1, and only fall with the one marked -1.
def grant_test_loans(rows):
    """Stand in for lending to these applicants and waiting for the outcomes."""
    print(f"Lending {pool['amount'].iloc[rows].sum():,.0f} to {len(rows)} applicants")
    return outcomes.iloc[rows]


directions = {"utilisation": 1, "late_payments": 1, "burden": 1, "years_employed": -1}
card = Scorecard(directions, bins={"late_payments": [1, 2, 3]})
ranker = ActiveBipartiteRanker(
    estimator=card,
    goal="cutoff",
    break_even=0.1,
    max_cost=3_000_000,
    n_rounds=2,
    random_state=0,
)
prices = pool["amount"].where(pool["late_payments"] < 4, np.inf)
ranker.fit(pool, history, oracle=grant_test_loans, costs=prices)
at_random = ranker.n_labels_ * ranker.estimate_.event_rate
print(f"{ranker.labels_.sum()} of {ranker.n_labels_} test loans defaulted.")
print(f"Of as many random ones, about {at_random:.0f} would have.")

# %% The decision
# The swap set says whom the new cut-off treats differently. It pays if those swapped in
# default less often than 10%, and those swapped out more often. The profit is per
# applicant, where a default loses 1.
print(ranker.swap_set().round(3).to_string(), end="\n\n")
cuts = ranker.cutoffs()[
    ["threshold", "share_above", "profit", "profit_low", "profit_high"]
]
print(cuts.round(3).to_string(index=False))

# %% For the validator
# Here are one column's bins, with their evidence and whole points; higher is safer. The
# report has the decision, the whole card, the grades and the audit trail.
points = ranker.estimator_.points(decimals=0)
print(points[points["column"] == "late_payments"].round(2).to_string(index=False))
write_report(
    ranker, pool, "credit-report.html", title="Simulated loans", overwrite=True
)

# %% For production
# The model file holds no applicant and no code. It gives reasons, and says when
# applicants have changed. A database can run the SQL instead.
ranker.save("credit.model")
model = skactiverank.load("credit.model")
chances = model.predict_proba(later)[:, 1]
print(
    model.explain(later.iloc[[chances.argmax()]], top=3).round(2).to_string(index=False)
)
print(
    f"Largest population stability index: {model.stability(later)['psi'].max():.2f}\n"
)
print(*model.estimator_.to_sql("applicants").splitlines()[:6], "...", sep="\n")

# %% Next year: the back-test
# Only the loans that were granted have an outcome. Each grade's predicted rate is
# tested against those, and `by` compares segments.
matured = later_outcomes.where(chances < 0.1)
result = backtest(
    chances, matured, [0.04, 0.07, 0.1], by=later["housing"], threshold=0.1
)
print(result)
BacktestDisplay(result.grades).plot().figure_.savefig("backtest.png")

# %% Was it worth it?
# The simulation knows every outcome, so it can try each rule on all of next year's
# applicants.
on_history = Scorecard(directions).fit(pool[accepted], outcomes[accepted])
gains = np.where(later_outcomes, -1, 1 / 9)
for name, granted in {
    "The old rule": by_old_rule[6000:],
    "A card of the history alone": on_history.predict_proba(later)[:, 1] < 0.1,
    "With test loans": chances < 0.1,
}.items():
    print(f"{name}: accepts {granted.mean():.0%}, earns {np.mean(gains * granted):.3f}")

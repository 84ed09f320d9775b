"""A credit score.

A lender's old rule refused anyone with a late payment or high utilisation, so its
history says nothing about them. It can lend 3,000,000 to find out. Outcomes take
months, so it can wait for only two rounds of such test loans. This tutorial goes from
the accepted loans to a scorecard in production. The portfolio is simulated.
"""

# %% The accepted loans
# The history has an outcome for each accepted applicant, and NaN for the others. The
# refused applicants' outcomes stay hidden until a test loan pays for one.
import numpy as np
from sklearn.metrics import roc_auc_score

import skactiverank
from skactiverank import ActiveBipartiteRanker, Scorecard, datasets
from skactiverank.plots import RocBandDisplay, StabilityDisplay
from skactiverank.report import write_report

X, y = datasets.make_credit(12_000, random_state=0)
X = X.drop(columns="applied_on").assign(burden=X["amount"] / X["income"])
pool, outcomes, later, later_outcomes = X[:6000], y[:6000], X[6000:], y[6000:]
accepted = (pool["late_payments"] == 0) & (pool["utilisation"] < 0.45)
history = outcomes.where(accepted)
print(f"Accepted: {accepted.sum():,} of {len(pool):,}; defaults: {history.mean():.1%}")


# %% Test loans, in two rounds under a cap
# A label costs the amount lent. Policy forbids lending after four late payments, so
# those applicants get an infinite price. The scorecard's risk may only rise with the
# three columns marked 1, and only fall with the one marked -1. The ranker learns from
# `history` for free, and calls `grant_test_loans` with the applicants that it wants to
# try.
def grant_test_loans(rows):
    """Stand in for lending to these applicants and waiting for the outcomes."""
    print(f"Lending {pool['amount'].iloc[rows].sum():,.0f} to {len(rows)} applicants")
    return outcomes.iloc[rows]


directions = {"utilisation": 1, "late_payments": 1, "burden": 1, "years_employed": -1}
ranker = ActiveBipartiteRanker(
    estimator=Scorecard(directions), max_cost=3_000_000, n_rounds=2, random_state=0
)
prices = pool["amount"].where(pool["late_payments"] < 4, np.inf)
ranker.fit(pool, history, oracle=grant_test_loans, costs=prices)
print(f"Spent {ranker.cost_:,.0f} on {ranker.n_labels_} labels.")

# %% How good the score is
# The test loans also measure the score, so no test set is needed. The first figures
# describe all applicants, and the second those whom the old rule refused.
print(ranker.estimate_)
RocBandDisplay.from_estimator(ranker).figure_.savefig("roc.png")

# %% What the test loans changed
# The simulation knows every outcome, so it can try both scorecards on later applicants.
# The one that saw only accepted loans ranks worse, and expects far too few defaults.
on_history = Scorecard(directions).fit(pool[accepted], outcomes[accepted])
print(f"True default rate: {later_outcomes.mean():.1%}")
for name, model in {"History alone": on_history, "With test loans": ranker}.items():
    chances = model.predict_proba(later)[:, 1]
    auc = roc_auc_score(later_outcomes, chances)
    print(f"{name}: AUC {auc:.3f}, predicted rate {chances.mean():.1%}")

# %% For the validator
# Here are one column's points; higher is safer. The report has the whole table, the
# grades and the audit trail.
points = ranker.estimator_.points()
print(points[points["column"] == "late_payments"].round(2).to_string(index=False))
write_report(
    ranker, pool, "credit-report.html", title="Simulated loans", overwrite=True
)

# %% For production
# The model file holds no applicant and no code. A database can run the SQL instead.
ranker.save("credit.model")
sql = ranker.estimator_.to_sql("applicants")
print(*sql.splitlines()[:8], "...", sep="\n")

# %% Next month's file
# Borrowing has grown. The saved model scores the new applicants, gives its reasons, and
# says what has moved. A population stability index, `psi`, above 0.25 is a large move.
next_month, _ = datasets.make_credit(2000, random_state=1)
next_month = next_month.drop(columns="applied_on").assign(
    amount=1.6 * next_month["amount"]
)
next_month["burden"] = next_month["amount"] / next_month["income"]

model = skactiverank.load("credit.model")
riskiest = next_month.iloc[[model.predict_rank(next_month).argmin()]]
print(f"Highest probability: {model.predict_proba(riskiest)[0, 1]:.0%}, because of")
print(model.explain(riskiest, top=3).round(2).to_string(index=False), end="\n\n")
print(model.stability(next_month)[["psi", "verdict"]].nlargest(4, "psi").round(2))
StabilityDisplay.from_estimator(model, next_month).figure_.savefig("stability.png")

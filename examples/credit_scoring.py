"""Credit scoring in a pipeline, starting from a biased history of accepted loans.

The portfolio is simulated. The lender's old rule refused anyone with a late payment or
high utilisation, so its history says nothing about them. Outcomes take months, so it
can wait for four rounds of trial loans.
"""

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from skactiverank import ActiveBipartiteRanker, datasets

X, y = datasets.make_credit(12_000, random_state=0)
pool, outcomes, X_test, y_test = X[:6000], y[:6000], X[6000:], y[6000:]
accepted = (pool["late_payments"] == 0) & (pool["utilisation"] < 0.45)
history = outcomes.where(accepted)  # NaN for the applicants who were refused


def add_burden(applicants):
    """Add the loan's size relative to income."""
    return applicants.assign(burden=applicants["amount"] / applicants["income"])


def grant_trial_loans(rows):
    """Stand in for lending to these applicants and waiting for the outcomes."""
    return outcomes.iloc[rows]


model = Pipeline(
    [
        ("features", FunctionTransformer(add_burden)),
        ("ranker", ActiveBipartiteRanker(budget=500, n_rounds=4, random_state=0)),
    ]
)

# For comparison, the history alone: every row is labelled, so nothing is bought.
model.fit(pool[accepted], outcomes[accepted], ranker__oracle=grant_trial_loans)
before = model.score(X_test, y_test), model.predict_proba(X_test)[:, 1].mean()

model.fit(pool, history, ranker__oracle=grant_trial_loans)
after = model.score(X_test, y_test), model.predict_proba(X_test)[:, 1].mean()

ranker = model["ranker"]
print(f"Owned labels: {accepted.sum():,}. Bought: {ranker.n_labels_}.")
print(f"Loans per round: {np.diff(ranker.history_['n_labels'], prepend=0).tolist()}")
print(f"Default rate of all applicants: {y_test.mean():.1%}")
print("History alone:    AUC {:.3f}, predicted rate {:.1%}".format(*before))
print("With trial loans: AUC {:.3f}, predicted rate {:.1%}".format(*after))
print(f"\nAmong the applicants who were refused:\n{ranker.estimate_}")
print(f"\nAmong all applicants:\n{ranker.estimate_.whole_pool}")

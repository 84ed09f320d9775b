"""Rank a simulated credit portfolio, buying 1,000 of its 14,000 labels."""

from skactiverank import ActiveBipartiteRanker, datasets

X, y = datasets.make_credit(20_000, random_state=0)
pool, X_test, y_test = X[:14_000], X[14_000:], y[14_000:]


def ask(rows):
    """Stand in for granting these loans and waiting to see which default."""
    return y.iloc[rows]


ranker = ActiveBipartiteRanker(budget=1000, random_state=0, verbose=1)
ranker.fit(pool, oracle=ask)

print(ranker.estimate_)
print(f"\nGrades:\n{ranker.grades([0.05, 0.1, 0.2, 0.4]).round(3).to_string()}")
cuts = ranker.cutoffs([0.1, 0.2])[["share_above", "threshold", "recall", "rate_below"]]
print(f"\nRefusing the riskiest:\n{cuts.round(3)}")

riskiest = pool.assign(rank=ranker.predict_rank(pool)).nsmallest(3, "rank")
print("\nThe riskiest loans:")
print(riskiest[["rank", "income", "amount", "utilisation", "late_payments"]])
print(f"\nAUC on {len(X_test):,} other loans: {ranker.score(X_test, y_test):.3f}")

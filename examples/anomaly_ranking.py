"""An anomaly queue: find the faults, and count those that are left.

The readings are simulated, and 0.5% are faults of three kinds. An analyst has time for
300 of them, in which random picks would find one or two faults.
"""

from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, datasets
from skactiverank.plots import EventsFoundDisplay

X, y = datasets.make_anomalies(60_000, event_rate=0.005, random_state=0)
pool, X_new, y_new = X[:30_000], X[30_000:], y[30_000:]

ranker = ActiveBipartiteRanker(goal="find", budget=300, random_state=0)
ranker.fit(pool, oracle=lambda rows: y.iloc[rows])

n_found, estimate = ranker.labels_.sum(), ranker.estimate_
low, high = estimate.events_left_interval
print(f"The analyst saw {ranker.n_labels_} rows and found {n_found} faults.")
print(f"About {estimate.events_left:.0f} are left ({low:.0f} to {high:.0f}).")
print(f"The simulation knows that it is {y[:30_000].sum() - n_found}.")

queues = {
    "Isolation forest": -IsolationForest(random_state=0).fit(pool).score_samples(X_new),
    "After 300 labels": ranker.decision_function(X_new),
}
print(f"On {len(X_new):,} new rows with {y_new.sum()} faults:")
for name, scores in queues.items():
    in_top = y_new.iloc[scores.argsort()[-100:]].sum()
    print(f"  {name}: AUC {roc_auc_score(y_new, scores):.3f}, {in_top} in the top 100")

EventsFoundDisplay.from_estimator(ranker).figure_.savefig("events-found.png")
print("Saved events-found.png.")

"""An anomaly queue.

A plant has 30,000 sensor readings, a few of which are faults, and no labels. An analyst
has time to check 300. This tutorial finds as many faults as it can, estimates how many
are left, and makes a queue for the next day. The readings are simulated.
"""

# %% The readings
# Each row has ten sensors, of which six are shown. One row in 200 is a fault, of one of
# three kinds. Others are odd but harmless. The labels in `y` stand in for the analyst:
# the ranker sees only those that it asks for.
from sklearn.ensemble import IsolationForest

from skactiverank import ActiveBipartiteRanker, datasets
from skactiverank.plots import EventsFoundDisplay

X, y = datasets.make_anomalies(60_000, event_rate=0.005, random_state=0)
pool, faults, next_day, next_faults = X[:30_000], y[:30_000], X[30_000:], y[30_000:]
print(pool.iloc[:3, :6].round(1))


# %% Find the faults
# With `goal="find"` the ranker begins with unusual rows. Once the analyst confirms a
# fault, it asks about rows like it, and keeps a few questions for kinds that it has not
# met.
def analyst(rows):
    """Stand in for a person who checks the rows at these positions."""
    return faults.iloc[rows]


ranker = ActiveBipartiteRanker(goal="find", budget=300, random_state=0)
ranker.fit(pool, oracle=analyst)

n_found = ranker.labels_.sum()
print(f"{ranker.n_labels_} checks found {n_found} faults.")
print(f"Random checks would find about {ranker.n_labels_ * faults.mean():.0f}.")
EventsFoundDisplay.from_estimator(ranker).figure_.savefig("events-found.png")

# %% How many are left
# A tenth of the checks were drawn at random, and the count rests on those. They are
# few, so read the interval and not its middle, which can be far off. Even the interval
# is approximate, and sometimes misses. A larger `holdout` narrows it, and finds fewer
# faults.
low, high = ranker.estimate_.events_left_interval
print(f"About {ranker.estimate_.events_left:.0f} are left ({low:.0f} to {high:.0f}).")
print(f"The simulation knows that it is {faults.sum() - n_found}.")

# %% The next day's queue, with reasons
# The ranker scores new rows without more labels. `explain` tells the analyst where to
# look: a contribution is what that reading adds to the log-odds of a fault.
queue = next_day.iloc[ranker.predict_rank(next_day).argsort()]
reasons = ranker.explain(queue.head(3), top=2)
print(reasons.astype({"value": float}).round(2).to_string(index=False))

# %% Was it worth the labels?
# An isolation forest needs no labels, but cannot tell a fault from a harmless spike.
forest = IsolationForest(random_state=0).fit(pool)
by_oddness = next_day.iloc[forest.score_samples(next_day).argsort()]
print(f"Of {next_faults.sum()} faults in {len(next_day):,} new rows, the top 100 hold:")
for name, rows in {"Isolation forest": by_oddness, "After 300 labels": queue}.items():
    print(f"{name}: {next_faults[rows.index[:100]].sum()}")

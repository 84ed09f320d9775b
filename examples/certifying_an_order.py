"""Certifying an order, as in the paper.

This is the problem of *Active Bipartite Ranking* (Cheshire, Clémençon and Laurent,
2023). Cut the space of rows into a grid, and buy labels until the grid's boxes, called
*cells*, are proven to be in nearly the best order. The labels are simulated, so the
proof can be checked against the truth.
"""

# %% A square with a known risk
# Each row is a point of the unit square, and its chance of being an event is the
# product of its two coordinates. The *oracle*, the function that supplies labels,
# tosses that coin.
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skactiverank import ActiveBipartiteRanker, metrics, plots
from skactiverank.policies import ActiveRank

X = pd.DataFrame(np.random.default_rng(0).random((100_000, 2)), columns=["a", "b"])
risk = X["a"] * X["b"]
labels = np.random.default_rng(1).random(len(X)) < risk


def oracle(rows):
    """Return the labels of the rows at these positions."""
    return labels.iloc[rows]


# %% Buy labels until the order is certified
# The grid has K = 3 steps on each of d = 2 columns, so nine cells. The *policy*, here
# the paper's active-rank, decides which cells to draw labels from.
#
# An order's *ROC regret* is the largest gap between its ROC curve and that of the best
# order of the same cells. With no budget, the fit ends once that is proven to be at
# most `epsilon`. The proof may be wrong with a chance of `delta`.
ranker = ActiveBipartiteRanker(
    "uniform",
    n_cells=3,
    policy="active-rank",
    epsilon=0.05,
    delta=0.05,
    budget=None,
    random_state=0,
)
ranker.fit(X, oracle=oracle)
print(ranker.certificate_)

# %% Watch the bound fall
# The guarantee holds in every round at once, so it is safe to stop as soon as it is low
# enough. The estimate gets there much sooner, but proves nothing.
plots.ProgressDisplay.from_estimator(ranker).figure_.savefig("progress.png")

# %% Check it against the truth
# The cells are listed from the riskiest down. The same guarantee puts every cell's true
# rate between `lower` and `upper`. Mirror-image cells have the same rate, so no number
# of labels could tell them apart, and the certificate does not need to.
cells = ranker.cells_.assign(true_rate=risk.groupby(ranker.apply(X)).mean())
shown = cells[["description", "lower", "true_rate", "upper"]]
print(shown.round(3).to_string(index=False))

regret = metrics.roc_regret(-cells.index, cells["true_rate"], cells["n_rows"])
print(f"\nTrue regret: {regret:.4f}. Bound: {ranker.certificate_.regret_bound:.4f}.")

# %% Compare policies
# The certificate is valid under any policy, so they differ only in what it costs.
# "passive" draws at random, and "adaptive" is the library's default. The last run ends
# by the paper's own rule, with constants small enough to afford. It stops first, but
# has proven less. This is one seed; the benchmarks average twenty.
runs = {
    "passive": {"policy": "passive"},
    "active-rank": {"policy": "active-rank"},
    "adaptive": {"policy": "adaptive"},
    "practical active-rank": {"policy": ActiveRank.practical(), "stop": "policy"},
}
fitted = {}
for name, settings in runs.items():
    run = ActiveBipartiteRanker(**ranker.get_params() | settings)
    fitted[name] = run.fit(X, oracle=oracle)
    bound = run.certificate_.regret_bound
    print(f"{name:22}{run.n_labels_:7,} labels, regret at most {bound:.3f}")

# %% See where the labels went
# On the left are the rates that the adaptive policy found, and on the right the labels
# that it drew from each cell. It spends least where the order is plain or matters
# little, and most on cells that nearly tie. It need not order those, but must prove
# that their rates are close.
figure = Figure(figsize=(9, 3.8), layout="constrained")
for value, ax in zip(["event_rate", "n_labels"], figure.subplots(1, 2), strict=True):
    plots.GridMapDisplay.from_estimator(fitted["adaptive"], value=value, ax=ax)
figure.savefig("grid.png")

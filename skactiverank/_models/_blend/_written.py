"""A blend, and the pool as it sees it, as a model file has them."""

from typing import Any

import numpy as np

from skactiverank._models._blend._codes import N_CODES, Bins
from skactiverank._models._blend._features import Kernel
from skactiverank._models._blend._model import Additive, Blend, Fallback
from skactiverank._models._blend._reasons import Background
from skactiverank._models._blend._trees import MAX_LEAVES, Trees
from skactiverank._models._container import Entry

# Several times what any fit gives. They bound the work of scoring a row.
_MOST_TREES, _MOST_LANDMARKS = 2000, 1000


def write_blend(scorer: Blend) -> dict[str, Any]:
    """Write the default scorer."""
    kernel, prior = scorer.kernel, scorer.fallback
    return {
        "contrasts": scorer.bins.pairs,
        "bin_edges": scorer.bins.edges,
        "intercept": float(scorer.additive.constant),
        "tables": scorer.additive.tables,
        "kernel": {
            "axes": kernel.columns,
            "positions": kernel.positions,
            "landmarks": kernel.landmarks,
            "landmarks_are_means": bool(kernel.averaged),
            "spread": float(kernel.spread),
            "heights": scorer.additive.heights,
        },
        "boosted": {"splits": scorer.boosted.splits, "leaves": scorer.boosted.leaves},
        "forest": {
            "splits": scorer.forest.splits,
            "leaves": scorer.forest.leaves,
            "weight": float(scorer.forest_weight),
        },
        "prior": {
            "column": int(prior.column),
            "table": prior.table,
            "share": float(prior.share),
        },
    }


def read_blend(entry: Entry, n_inputs: int) -> Blend:
    """Read what `write_blend` wrote, for rows of so many numbers."""
    pairs, prior = entry["contrasts"].ints(None, 2, end=n_inputs), entry["prior"]
    n_coded = n_inputs + len(pairs)
    kernel = _read_kernel(entry["kernel"], n_coded)
    prior["share"].must(0 <= (share := prior["share"].number()) < 1, "be a share")
    return Blend(
        Bins(pairs, entry["bin_edges"].rising(n_coded, N_CODES - 2)),
        kernel,
        Additive(
            np.array(entry["intercept"].number()),
            entry["tables"].floats(n_coded, N_CODES),
            entry["kernel"]["heights"].floats(len(kernel.landmarks)),
        ),
        _read_trees(entry["boosted"], n_coded),
        _read_trees(entry["forest"], n_coded),
        np.array(entry["forest"]["weight"].number()),
        Fallback(
            np.array(prior["column"].whole(0, n_inputs)),
            prior["table"].floats(N_CODES),
            np.array(share),
        ),
    )


def _read_kernel(entry: Entry, n_coded: int) -> Kernel:
    axes = entry["axes"].ints(None, end=n_coded)
    landmarks = entry["landmarks"].floats(None, axes.size)
    entry.must(
        len(landmarks) <= _MOST_LANDMARKS, f"have {_MOST_LANDMARKS} bumps at most"
    )
    entry["spread"].must((spread := entry["spread"].number()) > 0, "be positive")
    return Kernel(
        axes,
        entry["positions"].floats(axes.size, N_CODES),
        landmarks,
        np.array(spread),
        entry["landmarks_are_means"].flag(),
    )


def _read_trees(entry: Entry, n_coded: int) -> Trees:
    leaves = entry["leaves"].floats(None, MAX_LEAVES)
    entry.must(len(leaves) <= _MOST_TREES, f"have {_MOST_TREES} trees at most")
    ends = [len(leaves), n_coded, N_CODES, N_CODES, 2**MAX_LEAVES]
    splits = entry["splits"].ints(None, len(ends), end=ends)
    most = np.bincount(splits[:, 0]).max(initial=0)
    entry.must(most < MAX_LEAVES, f"have trees of {MAX_LEAVES} leaves at most")
    return Trees(splits, leaves)


def write_background(background: Background) -> dict[str, Any]:
    """Write what the scorer's reasons are measured against."""
    return {
        "table_means": background.table_means,
        "axis_means": background.centre,
        "axis_variances": background.variances,
        "boosted_leaf_rows": background.boosted_rows,
        "forest_leaf_rows": background.forest_rows,
        "prior_mean": background.prior_mean,
    }


def read_background(entry: Entry, scorer: Blend) -> Background:
    """Read what `write_background` wrote."""
    n_axes = scorer.kernel.columns.size
    return Background(
        entry["table_means"].floats(len(scorer.additive.tables)),
        entry["axis_means"].floats(n_axes),
        entry["axis_variances"].floats(n_axes),
        entry["boosted_leaf_rows"].ints(*scorer.boosted.leaves.shape),
        entry["forest_leaf_rows"].ints(*scorer.forest.leaves.shape),
        entry["prior_mean"].number(),
    )

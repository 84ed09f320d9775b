"""Choose the rows likeliest to be events, and keep looking for other kinds."""

import numpy as np
import pandas as pd
from scipy.special import digamma
from scipy.stats import rankdata

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._models._blend._ensembles import Shapes, grower
from skactiverank._models._blend._features import squared_distances
from skactiverank._models._pool import Pool
from skactiverank._study._choosing._cold_start import cold_start_rows
from skactiverank._study._ledger import PENDING, Ledger, Purpose

# Only the order of the top rows matters, and that is steady by this many trees.
_N_TREES = 50
# An isolation forest's usual trees: random splits, as deep as a balanced tree would be.
_ROWS_PER_TREE = 256
_ISOLATING: Shapes = [{"splitter": "random", "max_features": 1, "max_depth": 8}]
# These bound a round's time, whatever the labels so far and the size of the batch.
_MOST_SEEN_ROWS = 1000
_MOST_SPREAD_PICKS = 200
_BLOCK_ROWS = 4096
# The squared distance to no row at all: finite, so that appeal still decides.
_FAR = 1e12

# With no event yet, the most unusual rows get half of a round after this many labels.
# Events need not be outliers, so the share falls as these disappoint.
_HALF_PATIENCE = 20
# They come from the top so many, and from further down with each label.
_TOP_ROWS, _DEEPER_PER_LABEL = 100, 5
# The share of the chosen rows that looks for new kinds once every pick misses. An unusual
# row is seldom an event, so it falls to a tenth of that while a quarter of them find one.
_EXPLORED_WHEN_DRY, _DRY_POWER = 0.5, 8
_RECENT_LABELS = 30
# A streak this long is common where one pick in ten misses. Past it, picks spread over
# 2, 5, 10, ... times as many of the top rows with each further step.
_CHANCE_STREAK, _STREAK_STEP = 20, 10
# One miss may be chance, so it takes two to bring picks back to the very top.
_MISSES_THAT_END_A_STREAK = 2
# Smaller rounds reach as far down as a round of this size.
_FEWEST_TO_SPREAD = 10
# A row at the median of oddness must be 16 times as far from all labels as the oddest.
_ODDNESS_POWER = 4
# Enough to hold rows of a kind that is one in a thousand, and quick to compare.
_MOST_SURVEYED = 20_000
# So many sets of copies must agree, and as many again for each that does not.
_AGREEING_TWINS = 4
# Where fewer of the rows differ, the columns are too few to tell cases apart.
_DISTINCT_SHARE = 0.3


def oddness(points: Floats, rng: np.random.Generator) -> Floats:
    """Return, for each point, the share that an isolation forest finds no more unusual."""
    if not points.size:
        return np.ones(len(points))
    matrix, depths = points.astype(np.float32), np.zeros(len(points))
    size = min(len(points), _ROWS_PER_TREE)
    # scikit-learn's own forest takes several times as long, and this runs in each round.
    with grower(rng, _ISOLATING) as grow:
        for turn in range(_N_TREES):
            sample = matrix[rng.choice(len(points), size, replace=False)]
            tree = grow(turn, sample, rng.random(size), None)
            # A leaf of n rows would take 2 (Hₙ − 1) more splits, on average.
            harmonic = digamma(tree.n_node_samples + 1) + np.euler_gamma
            depths += (tree.compute_node_depths() + 2 * harmonic)[tree.apply(matrix)]
    return np.asarray(rankdata(-depths) / len(points))


def _unusualness(
    pool: Pool, rows: Ints, points: Floats, rng: np.random.Generator
) -> Floats:
    """Return, for each row, the share that is no more unusual.

    No one way suits all tables: a row may be isolated, or say much.
    """
    ways = [oddness(points, rng)]
    if pool.vocabulary is not None:
        ways.append((pool.terms(rows) > 0) @ (1.0 * (pool.vocabulary.codes < 0)))
    return np.asarray(rankdata(rankdata(ways, axis=1).sum(axis=0)) / rows.size)


@one_blas_thread()
def far_rows(points: Floats, seen: Floats, appeal: Floats, n: int) -> Ints:
    """Return n positions, each the best by `appeal` times its distance from the rest.

    The distance is to the nearest of the `seen` points and the earlier picks, so a
    clump of near copies gets one label. Ties go to the earlier position.
    """
    seen = seen[-_MOST_SEEN_ROWS:]
    blocks = np.array_split(points, len(points) // _BLOCK_ROWS + 1)
    nearest = np.concatenate(
        [squared_distances(block, seen).min(axis=1, initial=_FAR) for block in blocks]
    )
    appeal, picked = appeal.copy(), []
    for _ in range(min(n, _MOST_SPREAD_PICKS)):
        picked.append(row := int(np.argmax(appeal * np.sqrt(1 + nearest))))
        appeal[row] = -np.inf
        np.minimum(nearest, squared_distances(points, points[[row]])[:, 0], out=nearest)
    rest = np.argsort(-appeal * np.sqrt(1 + nearest), kind="stable")
    return np.append(picked, rest[: n - len(picked)]).astype(np.intp)


def is_queue(ledger: Ledger) -> bool:
    """Say whether rows both arrive and retire, so that a search never runs its course."""
    return ledger.joined is not None and ledger.retired is not None


def _each_find_counts(ledger: Ledger) -> bool:
    """Say whether an event must itself be reviewed, however little that would teach."""
    return is_queue(ledger) or ledger.values is not None


def without_copies(pool: Pool, ledger: Ledger, rows: Ints, n: int) -> Ints:
    """Leave out the copies that would only repeat an answer, but keep n rows at least.

    Equal rows get two answers, and no more if those agree. Once enough such sets have
    proved to be events throughout, one will do. In a table of few columns, equal rows are
    different cases, so there it takes that proof. Where each find counts, only the copies
    of non-events are left out.
    """
    hashes, known = pool.row_hashes, ledger.labelled()
    twins = pd.Series(known.y).groupby(hashes[known.rows]).agg(["size", "sum"])
    mixed = twins.index[twins["sum"].between(1, twins["size"] - 1)]
    n_agreeing = np.sum((twins["size"] > 1) & (twins["sum"] == twins["size"]))
    is_proved = n_agreeing >= _AGREEING_TWINS * (1 + mixed.size)
    if not is_proved and pd.unique(hashes[rows]).size < _DISTINCT_SHARE * rows.size:
        return rows
    seen = np.union1d(known.rows, ledger.row[ledger.label == PENDING])
    in_turn = pd.Series(hashes[np.append(seen, rows)])
    n_before = in_turn.groupby(in_turn).cumcount().to_numpy()[seen.size :]
    wanted = (n_before < (1 if is_proved else 2)) | np.isin(hashes[rows], mixed)
    if _each_find_counts(ledger):
        wanted |= ~np.isin(hashes[rows], twins.index[twins["sum"] == 0])
    return np.append(rows[wanted], rows[~wanted])[: max(n, wanted.sum())]


def hunt(
    pool: Pool,
    ledger: Ledger,
    rows: Ints,
    log_odds: Floats | None,
    n: int,
    rng: np.random.Generator,
) -> Ints:
    """Return n of some free rows, which are scored unless no event is known yet."""
    if n in (0, rows.size):
        return rows[:n]
    if log_odds is None:
        return _first_rows(pool, ledger, rows, n, rng)
    outcomes = ledger.label[ledger.bought & (ledger.purpose == Purpose.CHOSEN)]
    best_first = rows[np.lexsort((rng.random(rows.size), -log_odds))]
    n_likely = n - _n_to_explore(ledger, n, rng)
    depth = n_likely if _each_find_counts(ledger) else _depth(outcomes, n_likely)
    picked = best_first[:depth]
    if picked.size > n_likely:
        points, seen = _points(pool, picked), _seen(pool, ledger, rows[:0])
        picked = picked[far_rows(points, seen, np.ones(picked.size), n_likely)]
    if n_likely == n:
        return picked
    rest = _surveyed(np.setdiff1d(rows, picked), n, rng)
    points, seen = _points(pool, rest), _seen(pool, ledger, picked)
    appeal = _unusualness(pool, rest, points, rng) ** _ODDNESS_POWER
    return np.append(picked, rest[far_rows(points, seen, appeal, n - n_likely)])


def _depth(outcomes: Ints, n: int) -> int:
    """Return how many of the top rows to pick n from.

    While picks keep finding events, another of the same sort teaches nothing, and a
    different one from further down is likely to be an event too.
    """
    streak = np.searchsorted(np.cumsum(1 - outcomes[::-1]), _MISSES_THAT_END_A_STREAK)
    steps = max(int(streak) - _CHANCE_STREAK, 0) / _STREAK_STEP if n else 0
    further = max(n, _FEWEST_TO_SPREAD) * steps**2
    return n + int(min(further, _MOST_SURVEYED))


def _n_to_explore(ledger: Ledger, n: int, rng: np.random.Generator) -> int:
    """Round at random, so that rounds of one row explore too."""
    picks = ledger.bought & (ledger.purpose == Purpose.CHOSEN)
    if (found := ledger.round[ledger.label == 1]).size and not ledger.given().y.any():
        picks &= ledger.round > found[0]  # until then there was no kind to run out of
    recent = ledger.label[picks][-_RECENT_LABELS:]
    dry = np.sum(recent == 0) / (recent.size + 1)
    return int(n * _EXPLORED_WHEN_DRY * dry**_DRY_POWER + rng.random())


def _first_rows(
    pool: Pool, ledger: Ledger, rows: Ints, n: int, rng: np.random.Generator
) -> Ints:
    """Return unusual rows of many sorts, and then the default sampler's first rows.

    Those follow the user's prior score, if there is one, and cover the pool.
    """
    n_asked = ledger.row.size + n // 2
    share = _HALF_PATIENCE / (_HALF_PATIENCE + n_asked)
    n_unusual = int(n * share / (1 + (pool.prior_position is not None)) + rng.random())
    unusual: Ints = rows[:0]
    if n_unusual:
        some = _surveyed(rows, n, rng)
        points, seen = _points(pool, some), _seen(pool, ledger, unusual)
        odd = _unusualness(pool, some, points, rng)
        top = np.argsort(-odd)[: _TOP_ROWS + _DEEPER_PER_LABEL * n_asked]
        unusual = some[top[far_rows(points[top], seen, odd[top], n_unusual)]]
    rest, known = np.setdiff1d(rows, unusual), ledger.labelled()
    X, X_known = pool.encode(rest), pool.encode(known.rows)
    others = cold_start_rows(pool.features, X, X_known, known.y, n - n_unusual, rng)
    return np.append(unusual, rest[others])


def _surveyed(rows: Ints, n: int, rng: np.random.Generator) -> Ints:
    return rng.choice(rows, min(rows.size, max(_MOST_SURVEYED, n)), replace=False)


def _seen(pool: Pool, ledger: Ledger, picked: Ints) -> Floats:
    """Return the points of rows that are labelled, asked about or just picked."""
    return _points(pool, np.concatenate([ledger.given().rows, ledger.row, picked]))


def _points(pool: Pool, rows: Ints) -> Floats:
    """Return rows as points in the scorer's space, which ignores units."""
    return np.ascontiguousarray(pool.features.kernel.points(pool.codes(rows)))

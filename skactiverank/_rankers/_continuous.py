"""The paper's own setting: an oracle that labels any point of the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_count, check_optional_count, check_seed
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._streams import Stream
from skactiverank._certificate._evidence import Goal
from skactiverank._certificate._summary import Certificate, summarise
from skactiverank._study._ledger import REPEAT_LIMIT
from skactiverank.exceptions import OracleError
from skactiverank.oracles._classes import SKIP, Classes
from skactiverank.oracles._purchases import Purchases
from skactiverank.policies import Policy
from skactiverank.policies._cell_loop import (
    UNLIMITED,
    CellLoop,
    DrawingRules,
    check_policy,
    warn_if_one_cell,
)

_MAX_CELLS = 2**20
_MAX_BATCH = 1_000_000


@dataclass(frozen=True, eq=False)
class ContinuousRanking:
    """The result of `rank_continuous`.

    Attributes
    ----------
    n_labels : int
        The labels bought.
    stop_reason : str
        "order_certified", "posterior", "eliminated", "budget" or "limit".
    certificate : Certificate
        The bound on the regret against the best order of the grid's cells.
    scores, counts : ndarray of shape (K, ..., K)
        Each cell's score, higher first, and the labels drawn from it.
    points : ndarray of shape (n_labels, n_dims)
        Where the oracle was asked.
    labels : ndarray of shape (n_labels,)
        Its answers, as 1 for the event and 0 otherwise.

    Examples
    --------
    >>> from skactiverank import rank_continuous
    >>> result = rank_continuous(lambda x: x[:, 0] > x[:, 1], 3, 2, budget=90)
    >>> result.scores.shape, result.points.shape
    ((3, 3), (90, 2))
    """

    n_labels: int
    stop_reason: str
    certificate: Certificate = field(repr=False)
    scores: Floats = field(repr=False)
    counts: Ints = field(repr=False)
    points: Floats = field(repr=False)
    labels: Ints = field(repr=False)

    def decision_function(self, points: ArrayLike) -> Floats:
        """Return the score of each point's cell.

        Parameters
        ----------
        points : array-like of shape (n_points, n_dims)
            Points of the unit cube.

        Returns
        -------
        ndarray of shape (n_points,)
        """
        x, size = np.asarray(points, dtype=float), len(self.scores)
        if x.shape[1:] != (self.scores.ndim,) or not ((x >= 0) & (x <= 1)).all():
            raise ValueError(
                f"points must have shape (n_points, {self.scores.ndim}) and lie between "
                f"0 and 1; got shape {x.shape}."
            )
        return np.asarray(
            self.scores[tuple(np.minimum(x * size, size - 1).astype(int).T)]
        )


def rank_continuous(
    oracle: Callable[[Floats], Any],
    n_cells: int,
    n_dims: int = 1,
    *,
    policy: str | Policy = "adaptive",
    epsilon: float = 0.05,
    delta: float = 0.01,
    target: str = "roc",
    stop: str = "guaranteed",
    budget: int | None = None,
    batch_size: int | None = None,
    random_state: Any = None,
) -> ContinuousRanking:
    """Rank the unit cube with no pool, asking for labels at points of our choosing.

    The cube is cut into a K^d grid of equal cells. The policy picks cells, and each
    point is drawn uniformly within its cell.

    Parameters
    ----------
    oracle : callable
        Takes points of shape (n, n_dims) in [0, 1), and returns one fresh label for
        each: 0/1, -1/1 or booleans. It cannot skip a point.
    n_cells : int
        K, the cells per dimension. K^d may be up to 1,048,576.
    n_dims : int, default=1
        d, the dimension of the cube.
    policy, epsilon, delta, target, stop, batch_size
        As in `simulate`.
    budget : int, optional
        The most labels to buy. Without one, the limit is 5,000,000.
    random_state : int or numpy.random.Generator, optional
        Seeds the points and the policy.

    Returns
    -------
    ContinuousRanking

    Raises
    ------
    OracleError
        If the oracle fails. The error's `labels` are indexed by row of its `points`.

    Examples
    --------
    >>> import numpy as np
    >>> from skactiverank import rank_continuous
    >>> rng = np.random.default_rng(0)
    >>> result = rank_continuous(
    ...     lambda x: rng.random(len(x)) < x[:, 0] ** 2, n_cells=4, random_state=0
    ... )
    >>> result.stop_reason, result.scores.argsort().tolist()
    ('order_certified', [0, 1, 2, 3])
    """
    size = check_count("n_cells", n_cells)
    if check_count("n_dims", n_dims) > 20 or (total := size**n_dims) > _MAX_CELLS:
        raise ValueError(
            f"A grid of {n_cells} cells in each of {n_dims} dimensions is over the limit "
            f"of {_MAX_CELLS:,} cells and 20 dimensions. Use a coarser one."
        )
    if not callable(oracle):
        raise TypeError(f"oracle must be callable; got {type(oracle).__name__}.")
    seed, shape = check_seed(random_state), (size,) * n_dims
    rules = DrawingRules(
        check_policy(policy), Goal(epsilon, delta, target), stop, batch_size, seed
    )
    allowed = check_optional_count("budget", budget) or REPEAT_LIMIT
    warn_if_one_cell(total)
    loop = CellLoop(np.full(total, 1 / total), rules)
    rng = Stream.SIMULATED_LABELS.generator(seed)
    points: list[Floats] = [np.zeros((0, n_dims))]
    labels: list[Ints] = []
    coder = Classes(None, None, guess_event=False)
    no_rows = np.zeros(0, dtype=bool)
    purchases = Purchases(
        lambda ids: oracle(points[-1].copy()), coder, no_rows, None, None
    )
    try:
        while loop.stop_reason is None and (left := allowed - int(loop.n_labels.sum())):
            n = min(loop.batch_size(left), _MAX_BATCH)
            draws = loop.ask(n, left, np.full(total, UNLIMITED))
            if not (cells := rng.permutation(np.repeat(np.arange(total), draws))).size:
                continue
            corners = np.column_stack(np.unravel_index(cells, shape))
            points.append((corners + rng.random(corners.shape)) / size)
            labels.append(purchases.buy(allowed - left + np.arange(cells.size)))
            if (labels[-1] == SKIP).any():
                raise OracleError(
                    "The oracle gave None or NaN, but must label every point."
                )
            loop.tell(draws, np.bincount(cells[labels[-1] == 1], minlength=total))
    except BaseException as error:
        vars(error).update(labels=purchases.paid(), points=np.vstack(points))
        raise
    return ContinuousRanking(
        n_labels=int(loop.n_labels.sum()),
        stop_reason=loop.stop_reason or ("budget" if budget else "limit"),
        certificate=summarise(loop.evidence),
        scores=loop.evidence.scores.reshape(shape),
        counts=loop.n_labels.reshape(shape),
        points=np.vstack(points),
        labels=np.concatenate(labels),
    )

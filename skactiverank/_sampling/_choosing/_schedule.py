"""How training labels are spread over rounds."""

import numpy as np

_FIRST_BATCH = 30
_GROWTH = 0.45


def batch_sizes(n_labels: int) -> list[int]:
    """Return the size of each training round.

    Each round adds a fixed share of the labels so far, because that is what it
    takes to change the model. Rounds grow only with the logarithm of the budget.

    Parameters
    ----------
    n_labels : int
        How many training labels there are to spend.

    Returns
    -------
    list of int
        Positive sizes that add up to `n_labels`.

    Examples
    --------
    >>> batch_sizes(200)
    [30, 30, 30, 40, 70]
    """
    smallest = min(_FIRST_BATCH, max(n_labels // 3, 10))
    sizes: list[int] = []
    spent = 0
    while spent < n_labels:
        size = max(smallest, int(_GROWTH * spent))
        left = n_labels - spent
        sizes.append(left if left < 1.5 * size else size)
        spent += sizes[-1]
    return sizes


def next_batch_size(sizes: list[int], spent: int) -> int:
    """Return how many labels bring the `spent` ones to the end of the next round."""
    marks = np.cumsum(sizes or [0])
    # Skips must not leave a tiny round before the next mark.
    ahead = marks[(marks > 1.1 * spent + marks[0] / 2) | (marks == marks[-1])]
    return int(ahead[0]) - spent

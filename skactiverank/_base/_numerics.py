"""The divergence of two rates, Newton's method, one BLAS thread, and a quick search."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, rel_entr
from threadpoolctl import ThreadpoolController

from skactiverank._base._arrays import Floats, Ints


def kl(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return d(a, b), which is infinite where b rules a out or lies outside [0, 1]."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    return np.maximum(rel_entr(a, b) + rel_entr(1 - a, 1 - b), 0.0)


_MOST_STEPS, _MOST_HALVINGS = 50, 40


def downhill(
    loss: Callable[[Floats], float], start: Floats, step: Floats
) -> tuple[Floats, float]:
    """Take a step, halved until it does not overshoot. Also return what it gained."""
    before = loss(start)
    for _ in range(_MOST_HALVINGS):
        if (after := loss(start + step)) <= before:
            return start + step, before - after
        step = step / 2
    return start, 0.0


def descend(
    loss: Callable[[Floats], float],
    step_at: Callable[[Floats], Floats],
    point: Floats,
    settled: float,
) -> Floats:
    """Go downhill until a step gains less than `settled`."""
    for _ in range(_MOST_STEPS):
        point, gain = downhill(loss, point, step_at(point))
        if gain < settled:
            break
    return point


def logistic_mode(
    offset: Floats, basis: Floats, counts: Floats | Ints, events: Floats | Ints
) -> Floats:
    """Return the likeliest coefficients, if each is standard normal beforehand.

    The log-odds are `offset + basis @ coef`. scikit-learn's regression takes no offset,
    and its penalty would flatten a good score whenever labels are few.
    """

    def loss(coef: Floats) -> float:
        fitted = offset + basis @ coef
        return float(
            counts @ np.logaddexp(0, fitted) - events @ fitted + coef @ coef / 2
        )

    def step_at(coef: Floats) -> Floats:
        p = expit(offset + basis @ coef)
        precision = (basis.T * (counts * p * (1 - p))) @ basis + np.eye(coef.size)
        return np.linalg.solve(precision, (events - counts * p) @ basis - coef)

    return descend(loss, step_at, np.zeros(basis.shape[1]), settled=1e-10)


# Finding the loaded libraries takes milliseconds, so it is done once.
_controller = cache(ThreadpoolController)
_SETTING_BLAS = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, as a context manager or a decorator.

    The matrices here are too small to gain from more, NumPy's and SciPy's thread
    pools slow each other down when calls alternate, and the rounding of a
    threaded product depends on the number of cores.

    The setting is mostly the whole process's. So a thread that finds it lowered leaves
    it alone, or it would later put back what another thread had set for the time being.
    """
    limit = ExitStack()
    with _SETTING_BLAS:
        blas = _controller().select(user_api="blas")
        if any(library.num_threads != 1 for library in blas.lib_controllers):
            limit.enter_context(blas.limit(limits=1))
    try:
        yield
    finally:
        with _SETTING_BLAS:
            limit.close()


_MANY_VALUES = 2000


def n_below(edges: Floats, values: Floats) -> Ints:
    """Return `np.searchsorted(edges, values)` where values are not NaN, but faster.

    A table by a value's leading bits gives a first guess that is never too high.
    """
    if len(values) < _MANY_VALUES:
        return np.searchsorted(edges, values)
    runs = np.diff(_leading_bits(edges), prepend=-1, append=2**16 - 1)
    guesses = np.arange(len(runs), dtype=np.min_scalar_type(len(runs))).repeat(runs)
    found, edges = guesses.take(_leading_bits(values)), np.append(edges, np.inf)
    found += values > edges.take(found)
    short = np.flatnonzero(values > edges.take(found))
    found[short] = np.searchsorted(edges, values[short])
    return found


def _leading_bits(values: Floats) -> Ints:
    """Return a number under 2¹⁶ that never falls as the value rises."""
    with np.errstate(over="ignore"):
        # Adding zero turns −0 into 0.
        bits = (values.astype(np.float32) + 0).view(np.int32)
    return np.asarray(((bits ^ ((bits >> 31) & (2**31 - 1))) >> 16) + 2**15)

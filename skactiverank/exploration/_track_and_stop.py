"""The loop of Track-and-Stop, plain or sticky."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactiverank._base._arguments import (
    check_choice,
    check_flag,
    check_fraction,
    check_optional_count,
    check_seed,
    is_number,
)
from skactiverank._base._arrays import Floats, Ints
from skactiverank.exceptions import RankingWarning
from skactiverank.exploration._families import Family, check_family
from skactiverank.exploration._problem import Problem, check_means
from skactiverank.exploration._rules import (
    CumulativeTracking,
    DirectTracking,
    StopRule,
    Target,
    make_target,
)

_DRAW_LIMIT = 10**7
_BATCH_LIMIT = 10**5
# Next to the threshold, batches shrink to this share of their full size.
_SMALLEST_BATCH = 0.01


class ArmError(ValueError):
    """An arm raised, or returned something that its family cannot draw.

    Parameters
    ----------
    message : str
        The cause and the fix.

    Attributes
    ----------
    counts, events : ndarray of shape (n_arms,)
        Each arm's valid draws before the failure, and their sum.

    Examples
    --------
    >>> from skactiverank.exploration import ArmError, BestArm, track_and_stop
    >>> try:
    ...     track_and_stop(BestArm(), [lambda: 1, lambda: "yes"])
    ... except ArmError as error:
    ...     print(error.counts.tolist())
    [1, 0]
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.counts: Ints = np.zeros(0, dtype=np.int64)
        self.events: Ints | Floats = np.zeros(0, dtype=np.int64)


class _Arms:
    """Draws from the arms, and keeps count of every draw."""

    def __init__(self, arms: Any, family: Family, fewest: int, seed: int) -> None:
        if isinstance(arms, str | Mapping | Set) or not isinstance(arms, Iterable):
            raise ValueError(
                f"arms must be a list of means, or of functions; got {arms!r}."
            )
        entries = list(arms)
        self._functions: list[Callable[[], Any]] = list(filter(callable, entries))
        self.means: Floats | None = None
        if not self._functions:
            self.means = check_means(family, entries, fewest, "arms")
        elif len(self._functions) < len(entries):
            raise ValueError("arms must be all means or all functions; got a mix.")
        else:
            check_means(family, np.zeros(len(entries)), fewest, "arms")
        self.counts: Ints = np.zeros(len(entries), dtype=np.int64)
        self.events: np.ndarray = np.zeros(len(entries), dtype=family._total_type)
        self._family = family
        self._rng = np.random.default_rng(seed)

    def draw(self, draws: Ints) -> None:
        """Take this many draws from each arm."""
        if self.means is not None:
            self.counts += draws
            self.events += self._family._totals(draws, self.means, self._rng)
            return
        for arm in np.flatnonzero(draws).tolist():
            for _ in range(draws[arm]):
                self.events[arm] += self._call(arm)
                self.counts[arm] += 1

    def _call(self, arm: int) -> float:
        try:
            value = self._functions[arm]()
        except Exception as error:
            raise self._failure(f"Arm {arm} raised {error!r}.") from error
        if not isinstance(value, Real | np.bool_) or not self._family._is_draw(value):
            raise self._failure(
                f"Arm {arm} returned {value!r}. Each call must return one draw: "
                f"{self._family._valid_draw}."
            )
        return self._family._total_type(value)

    def _failure(self, cause: str) -> ArmError:
        error = ArmError(
            f"{cause} The {self.counts.sum()} draws so far are in this error's "
            "`counts` and `events`."
        )
        error.counts, error.events = self.counts, self.events
        return error


@dataclass(frozen=True, eq=False)
class Exploration:
    """The result of `track_and_stop`.

    Attributes
    ----------
    answer : object
        The answer, in the problem's terms.
    n_draws : int
        The draws taken from all arms.
    stop_reason : str
        "answered" if the statistic passed the threshold. "limit" if the draws ran
        out first, and then `answer` is only the best guess.
    counts, events : ndarray of shape (n_arms,)
        The draws from each arm, and their sum: for draws of 0 or 1, the ones.

    Examples
    --------
    >>> from skactiverank.exploration import AnyLowArm, track_and_stop
    >>> run = track_and_stop(AnyLowArm(0.5), [0.9, 0.1])
    >>> run.answer, run.stop_reason, run.n_draws == int(run.counts.sum())
    (1, 'answered', True)
    """

    answer: Any
    n_draws: int
    stop_reason: str
    counts: Ints = field(repr=False)
    events: Ints | Floats = field(repr=False)


def track_and_stop(
    problem: Problem,
    arms: ArrayLike | Sequence[Callable[[], Any]],
    delta: float = 0.1,
    *,
    sticky: bool = False,
    tracking: str = "C",
    threshold: str = "proven",
    order: Iterable[Any] | None = None,
    growth: float = 0.05,
    max_draws: int | None = None,
    random_state: Any = 0,
) -> Exploration:
    """Draw from arms until one answer to `problem` is safe to give.

    Parameters
    ----------
    problem : Problem
        The question, such as ``BestArm()``. Its `family` says how draws are
        distributed.
    arms : sequence of float, or of callable
        Means to simulate, or functions that take no argument and return one
        independent draw: 0 or 1, or any number if the family is `Gaussian`. Every call
        is counted in the result.
    delta : float, default=0.1
        The largest chance of a wrong answer.
    sticky : bool, default=False
        Whether to keep working towards one answer while it stays plausible. This
        saves draws when several answers are about as quick to prove.
    tracking : {"C", "D"}, default="C"
        Follow the sum of all oracle weights so far, or the latest ones.
    threshold : {"proven", "heuristic"}, default="proven"
        "proven" guarantees `delta` under every other setting. "heuristic" stops at
        ln((ln t + 1) / δ) after t draws: sooner, but with no guarantee.
    order : iterable of answers, optional
        The answers that a sticky run prefers, first to last; others follow. By
        default a short pilot sets the order. A poor order can cost many draws.
    growth : float, default=0.05
        The share, from 0 to 1, by which the draws grow before the weights are
        refreshed. The stop rule is tested as often, and more often near the
        threshold. 0 is the exact algorithm, which does both after every draw.
    max_draws : int, optional
        The most draws to take. Without it a run ends at 10⁷ draws or 10⁵ batches.
    random_state : int, numpy.random.Generator or None, default=0
        Seeds simulated arms. The algorithm itself is deterministic.

    Returns
    -------
    Exploration

    Raises
    ------
    ArmError
        If an arm raises or returns anything but a draw. It carries the counts.
    ValueError
        If simulated means have no finite answer time and `max_draws` is not given.

    Warns
    -----
    RankingWarning
        If the run ends at its limit.

    Examples
    --------
    >>> from skactiverank.exploration import BestArm, track_and_stop
    >>> track_and_stop(BestArm(), [0.3, 0.6, 0.4], delta=0.01).answer
    1
    """
    if not isinstance(problem, Problem):
        raise ValueError(
            "problem must be an instance of exploration.Problem, such as BestArm(); "
            f"got {problem!r}."
        )
    delta = check_fraction("delta", delta)
    check_choice("tracking", tracking, ("C", "D"))
    check_choice("threshold", threshold, ("proven", "heuristic"))
    if not is_number(growth) or not 0 <= growth <= 1:
        raise ValueError(f"growth must be a number from 0 to 1; got {growth!r}.")
    source = _Arms(
        arms,
        check_family(problem.family),
        problem._fewest_arms,
        check_seed(random_state),
    )
    n_arms = source.counts.size
    max_draws = check_optional_count("max_draws", max_draws, n_arms)
    target = make_target(problem, n_arms, check_flag("sticky", sticky), order, delta)
    if source.means is not None and max_draws is None:
        problem._check_answerable(source.means, " Set max_draws to run it anyway.")

    stop = StopRule(problem, delta, threshold == "proven")
    try:
        run = _run(source, target, stop, tracking, float(growth), max_draws)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(
            f"Draws so far: counts={source.counts.tolist()}, "
            f"events={source.events.tolist()}."
        )
        raise
    if run.stop_reason == "limit":
        warnings.warn(
            f"No answer passed the threshold in {run.n_draws:,} draws, so `answer` is "
            "only a guess. Raise max_draws, or ask a question that tolerates ties.",
            RankingWarning,
            stacklevel=2,
        )
    return run


def _run(
    arms: _Arms,
    target: Target,
    stop: StopRule,
    tracking: str,
    growth: float,
    max_draws: int | None,
) -> Exploration:
    problem, limit = stop.problem, max_draws or _DRAW_LIMIT
    arms.draw(np.ones_like(arms.counts))
    tracker = CumulativeTracking(arms.counts) if tracking == "C" else DirectTracking()
    t, next_plan, n_batches = arms.counts.size, 0, 0
    while True:
        counts = arms.counts.astype(float)
        means = arms.events / counts
        if t >= next_plan:
            # The weights need be no more exact than the means that they come from.
            rtol = min(0.01, t**-0.5) if growth else 1e-6
            aim, weights = target.choose(means, counts, max(rtol, 1e-6))
            next_plan = min(t + max(round(growth * t), 1), limit)
        answers = problem._correct(means)
        if aim not in answers and problem.is_correct(aim, means):
            answers.append(aim)
        leader = stop.leader(answers, means, counts)
        if leader.gap < 0:
            return Exploration(leader.answer, t, "answered", arms.counts, arms.events)
        if t == limit or (max_draws is None and n_batches == _BATCH_LIMIT):
            return Exploration(leader.answer, t, "limit", arms.counts, arms.events)
        share = max(leader.quiet_growth, _SMALLEST_BATCH * growth)
        n = min(max(int(share * t), 1), next_plan - t)
        arms.draw(tracker.draws(weights, arms.counts, n))
        t, n_batches = t + n, n_batches + 1

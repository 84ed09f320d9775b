"""Making a budget in money go far: how many labels to plan for, and which to prefer."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._study._ledger import SKIPPED, Budget, Ledger, Purpose

# A draw's chance that pins an estimate down best for the money falls with the root of
# its price. Chosen rows lean further, but not so far that the scorer sees no dear row.
DRAW_POWER, CHOICE_POWER = 0.5, 1.0
# Each price is raised by the least of these shares of the mean one that lets the money
# run out no later than the labels. Even a free label takes a place in a batch.
_SURCHARGES = (0.05, 0.15, 0.5, 1.5, 5.0)
# Prices are judged on about this many rows, evenly spaced.
_SURVEYED = 20_000


def bargains(ledger: Ledger, rows: Ints, power: float) -> Floats:
    """Return how much each row is preferred for its price: 1 if prices do not matter."""
    if (surcharge := _surcharge(ledger)) is None:
        return np.ones(rows.size)
    assert ledger.prices is not None
    return np.asarray((ledger.prices[rows] + surcharge) ** -power)


def good_value(ledger: Ledger, rows: Ints, n: int, rng: np.random.Generator) -> Ints:
    """Thin out dear rows at random, keeping at least n."""
    if _surcharge(ledger) is None:
        return rows
    appeal = bargains(ledger, rows, CHOICE_POWER)
    luck = rng.random(rows.size) * np.quantile(appeal, 0.95) / appeal
    return rows[luck <= max(1, np.sort(luck)[min(4 * n, rows.size) - 1])]


def labels_in_reach(ledger: Ledger, power: float = CHOICE_POWER) -> int:
    """Return about how many more labels the budget and the money will buy."""
    if (surcharge := _surcharge(ledger)) is None:
        return ledger.labels_left
    usual = _usual_price(_open_prices(ledger), surcharge, power)
    return min(ledger.labels_left, math.ceil(ledger.money_left / usual))


def even_share(ledger: Ledger, power: float = CHOICE_POWER) -> int | None:
    """Return the labels in reach per remaining round, if the rounds are limited."""
    if (rounds := ledger.budget.rounds) is None:
        return None
    return math.ceil(labels_in_reach(ledger, power) / (rounds - ledger.n_rounds))


def share_drawn(holdout: Any, ledger: Ledger, usual: float) -> float:
    """Return the share of the labels that `holdout` has drawn at random."""
    if isinstance(holdout, Integral):
        return min(
            int(holdout) / max(ledger.n_charged + labels_in_reach(ledger), 1), 1.0
        )
    return usual if holdout == "auto" else float(holdout)


def draws_due(ledger: Ledger, size: int, holdout: Any, usual: float) -> int:
    """Follow the running total, so rounds of one row and skipped draws even out."""
    # Without rounding, a tenth of 30 would be a little over 3.
    due = math.ceil(
        round(share_drawn(holdout, ledger, usual) * (ledger.n_charged + size), 6)
    )
    made = np.sum((ledger.purpose == Purpose.DRAWN) & (ledger.label != SKIPPED))
    return int(np.clip(due - made, 0, size))


def budget_in_labels(ledger: Ledger) -> Budget:
    """Return the budget, with no more labels than the money buys at the mean price."""
    if _surcharge(ledger) is None:
        return ledger.budget
    return replace(ledger.budget, labels=ledger.n_charged + labels_in_reach(ledger, 0))


def dearest(ledger: Ledger, rows: Bools | Ints) -> float:
    """Return the highest price among some rows, or 0 if there is no cap to keep to.

    A sampler that stops once less than this is left never looks at a draw's price before
    it takes it, so its draws stay a plain random sample.
    """
    if ledger.prices is None or ledger.budget.max_cost is None:
        return 0.0
    return float(ledger.prices[rows].max(initial=0.0))


def _surcharge(ledger: Ledger) -> float | None:
    """Return None unless money is the tighter limit."""
    if ledger.budget.max_cost is None or not ledger.labels_left:
        return None
    prices, allowed = _open_prices(ledger), ledger.money_left / ledger.labels_left
    if not prices.size or prices.mean() <= allowed:
        return None
    options = [share * prices.mean() for share in _SURCHARGES]
    enough = (s for s in options if _usual_price(prices, s, CHOICE_POWER) >= allowed)
    return float(next(enough, options[-1]))


def _open_prices(ledger: Ledger) -> Floats:
    assert ledger.prices is not None
    prices = ledger.prices[
        ledger.askable if ledger.budget.repeat else ledger.affordable()
    ]
    return prices[:: prices.size // _SURVEYED + 1]


def _usual_price(prices: Floats, surcharge: float, power: float) -> float:
    return float(np.average(prices, weights=(prices + surcharge) ** -power))

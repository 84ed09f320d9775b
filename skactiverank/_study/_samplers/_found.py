"""What a search has found, what is left, and what more labels should find."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from skactiverank._quality._assessment import Assessment
from skactiverank._quality._draws import n_draws_needed
from skactiverank._quality._estimate import USEFUL_RATIO, amount, has_useful_middle
from skactiverank._study._choosing._to_find import is_queue
from skactiverank._study._ledger import NO_LABEL, Ledger, Purpose

LABELS_AHEAD = 100
# The top rows' probabilities forecast too few finds, since the scorer goes on learning.
# The latest labels forecast too many, since events run out. This is the latter's share.
_ON_RECENT, _RECENT_LABELS = 0.3, 30


def events_ahead(assessment: Assessment, ledger: Ledger, drawn_share: float) -> float:
    """Forecast the events in the next `LABELS_AHEAD` labels, or in all rows if fewer."""
    account, recent = assessment.account, ledger.label[ledger.bought][-_RECENT_LABELS:]
    if account is None or recent.size < _RECENT_LABELS or not account.rest.any():
        return np.nan
    rows, rates = account.rest[::-1], expit(account.log_odds[0, ::-1])
    n = min(LABELS_AHEAD, rows.sum())
    chosen = np.diff(np.cumsum(rows).clip(0, n * (1 - drawn_share)), prepend=0)
    by_rates = chosen @ rates + n * drawn_share * np.average(rates, weights=rows)
    ahead = (1 - _ON_RECENT) * by_rates + _ON_RECENT * n * recent.mean()
    return float(min(ahead, assessment.left[0]))


def progress_in_words(
    assessment: Assessment, ledger: Ledger, drawn_share: float
) -> str:
    """Say what is found and what is left, and what more labels should find."""
    sources = {
        "owned from the start": int(np.sum(ledger.owned == 1)),
        "told unasked": sum(ledger.unasked.values()),
    }
    given = " and ".join(f"{n:,} were {how}" for how, n in sources.items() if n)
    words = [
        f"Events found: {ledger.events.size:,}{', of which ' * bool(given)}{given}."
    ]
    if (value := ledger.value_found) is not None:
        words.append(f"They are worth {amount(value)}.")
    if ledger.retired is not None:
        words.append(
            f"What follows is of the {ledger.live.sum():,} live rows, where "
            f"{ledger.live[ledger.events].sum():,} of them were found."
        )
    words += _left_in_words(assessment, ledger)
    if not np.isnan(ahead := events_ahead(assessment, ledger, drawn_share)):
        n = min(LABELS_AHEAD, int((ledger.live & (ledger.by_row() == NO_LABEL)).sum()))
        words.append(
            f"Forecast: the next {n} labels should find about {ahead:.0f} more."
        )
    return " ".join(words)


def _left_in_words(assessment: Assessment, ledger: Ledger) -> Iterator[str]:
    if assessment.reason is not None or (account := assessment.account) is None:
        yield "There is no estimate of how many are left."
        return
    (left, low, high), n_found = assessment.left, round(assessment.of_all_rows.n_found)
    share, least, most = (n_found / max(n_found + x, 1) for x in (left, high, low))
    if is_narrow := has_useful_middle(low, high):
        yield (
            f"About {left:,.0f} are left ({low:,.0f} to {high:,.0f}), so about "
            f"{share:.0%} are found ({least:.0%} to {most:.0%})."
        )
    else:
        yield (
            f"Between {low:,.0f} and {high:,.0f} are left, so {least:.0%} to {most:.0%} "
            "are found."
        )
    if assessment.value is not None:
        low, high = assessment.value[2:]
        yield f"Those left are worth {amount(low, high)} to {amount(high)}."
    n_draws = int(np.sum(ledger.bought & (ledger.purpose == Purpose.DRAWN)))
    if not is_narrow and is_queue(ledger):
        yield f"Rows drawn at random, on which that rests: {n_draws:,}."
    elif not is_narrow:
        rates = expit(account.log_odds[0])
        needed = n_draws_needed(rates, account.rest, n_found)
        yield (
            f"Rows drawn at random: {n_draws:,}. About {needed:,} more such draws would "
            f"narrow that range to a factor of {USEFUL_RATIO}. To draw more, start again "
            "from these labels with a larger holdout."
        )

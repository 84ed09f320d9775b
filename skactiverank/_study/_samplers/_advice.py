"""Whether more labels are likely to help, in words."""

from dataclasses import replace

from skactiverank._models._pool import Pool
from skactiverank._quality._estimate import Estimate, forecast
from skactiverank._study._ledger import PENDING, Ledger
from skactiverank._study._sampler import Sampler


def when_stuck(sampler: Sampler, pool: Pool, ledger: Ledger) -> str | None:
    """Return the advice for a study with no rows left or with one class, else None."""
    if not ledger.waiting and sampler.stop_reason(ledger) == "pool_exhausted":
        if not ledger.free().any():
            return "This pool has no more labels to give. Only more rows could help."
        return (
            "The rows for random draws have run out. To use the others, start a new "
            "campaign with `init --from`, or with `labels()` as owned labels."
        )
    if not pool.can_train(ledger.labelled().y):
        return "More labels are needed: ranking takes both classes."
    return None


def forecast_in_words(estimate: Estimate, pool: Pool, ledger: Ledger) -> str:
    """Say what twice the labels should do to the AUC of all rows, and to its interval."""
    estimate = replace(estimate.whole_pool or estimate, n_labels=estimate.n_labels)
    ahead = forecast(estimate, n_owned=pool.training_labels(ledger.given().y).size)
    if ahead is None and ledger.waiting:
        n_open = int((ledger.label == PENDING).sum())
        return f"Answer the {n_open:,} open rows: a round counts once it is answered."
    if ahead is None:
        return "More labels are needed before there is an AUC to forecast from."
    (least, most), (low, high) = ahead.gain_range, estimate.auc_interval
    return (
        f"Forecast: with {ahead.n_labels:,} labels, twice as many, the AUC should rise by "
        f"about {ahead.gain:.3f} ({least:+z.3f} to {most:+z.3f}) to {ahead.auc:.3f}, "
        f"and the width of its interval should fall from {high - low:.3f} to about "
        f"{ahead.width:.3f}."
    )

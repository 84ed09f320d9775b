"""Running a study against an oracle."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from skactiverank._certificate import rounded_up
from skactiverank._estimators._labels import LabelSource
from skactiverank._estimators._progress import progress_bar
from skactiverank._study import MOST_SKIPS_IN_A_ROW, Study
from skactiverank.exceptions import OracleError, RankingWarning


def buy(study: Study, source: LabelSource, verbose: bool) -> None:
    """Ask and tell until the study stops."""
    ledger = study.ledger
    with progress_bar(verbose, ledger.labels_left, "labels") as report:
        while (tickets := study.ask()).size:
            study.tell(tickets, source.purchases.buy(ledger.row[tickets]))
            bound = study.history[ledger.n_rounds].get("regret_bound")
            note = "training" if bound is None else f"regret bound {rounded_up(bound)}"
            report(ledger.n_charged, note)
    if ledger.row.size and not ledger.n_charged:
        raise OracleError(
            f"The oracle skipped all {ledger.row.size:,} rows that it was asked "
            "about. None or NaN means that a row cannot be labelled. Check that it "
            "knows these ids: they are row positions, unless sample_ids is given."
        )
    if ledger.trailing_skips >= MOST_SKIPS_IN_A_ROW:
        warnings.warn(
            f"The oracle skipped the last {ledger.trailing_skips:,} rows, so "
            f"the fit stopped at {ledger.n_charged:,} labels.",
            RankingWarning,
            stacklevel=3,
        )


@contextmanager
def keeping_paid_labels(source: LabelSource) -> Iterator[None]:
    """Attach what was paid for to whatever goes wrong, Ctrl-C included."""
    try:
        yield
    except BaseException as error:
        error.labels = paid = source.purchases.paid()  # type: ignore[attr-defined]
        if paid.size:
            error.add_note(
                f"The {paid.size:,} labels paid for so far are in this error's `labels` "
                "attribute. CachedOracle would keep them on disk."
            )
        raise

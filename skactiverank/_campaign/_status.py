"""Where a campaign stands, in figures and in plain words."""

import textwrap
from dataclasses import dataclass

from skactiverank._certificate._summary import Certificate
from skactiverank._quality._estimate import Estimate, as_text
from skactiverank._rankers._evaluation import (
    Evaluation,
    advice_on,
    evaluation_of,
    first_estimate,
)
from skactiverank._study._ledger import PENDING
from skactiverank._study._sampler import Review
from skactiverank._study._samplers._given_scores import JudgeScores
from skactiverank._study._study import Study

_STOPS = {
    "order_certified": "the order of the cells is certified",
    "posterior": "the estimated regret is low enough",
    "eliminated": "the policy has settled every cell",
    "budget": "the budget is spent",
    "pool_exhausted": "no row that may be asked for is left",
    "limit": "the limit on rounds, or on skips in a row, is reached",
}


@dataclass(frozen=True)
class CampaignStatus:
    """Where a campaign stands. Printing it gives plain sentences.

    They lead with all rows, owned ones included, and in a search with the events found
    and left.

    Attributes
    ----------
    n_labels, n_events, n_pending, n_skipped, n_rounds : int
        Labels bought, events among them, rows waiting for an answer, rows that could
        not be labelled, and batches asked for.
    budget : int or None
        The most labels to buy.
    phase : {"train", "certify"}
        Whether labels go to the scorer, or to random draws within frozen cells.
    stop_reason : str or None
        As `ActiveBipartiteRanker.stop_reason_`; None while the campaign goes on.
    estimate : Estimate or None
        As `ActiveBipartiteRanker.estimate_`. None while a scorer is trained for a proof.
    certificate : Certificate or None
        As `ActiveBipartiteRanker.certificate_`, and None when the estimate is.
    advice : str
        What more labels would buy: by default, a forecast for twice as many. In a
        search it begins with the events found and left.
    cost, max_cost : float or None
        The prices of the labels bought or awaited, and the cap on their sum.
    evaluation : Evaluation or None
        In a campaign that judges given scores. `estimate` is then the first score's.
    goal : str
        The ranker's `goal`, or "evaluate" in a campaign that judges given scores.
    n_found : int
        All events known: bought, owned or told unasked, and live or retired.
    value_found : float or None
        Their worth, if rows have values.
    n_live : int
        The rows that are not retired. The estimate describes those.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank import Campaign, datasets
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     X, _ = datasets.make_credit(2000, random_state=0)
    ...     status = Campaign.create(pathlib.Path(folder, "loans.db"), X).status()
    >>> status.phase, status.n_labels, status.stop_reason
    ('train', 0, None)
    """

    n_labels: int
    n_events: int
    n_pending: int
    n_skipped: int
    n_rounds: int
    budget: int | None
    phase: str
    stop_reason: str | None
    estimate: Estimate | None
    certificate: Certificate | None
    advice: str
    cost: float | None = None
    max_cost: float | None = None
    evaluation: Evaluation | None = None
    goal: str = "rank"
    n_found: int = 0
    value_found: float | None = None
    n_live: int = 0

    def __str__(self) -> str:
        progress, advice = (
            textwrap.fill(x, 79) for x in (self._progress(), self.advice)
        )
        parts: list[object] = [progress, self._quality(), self.certificate, advice]
        if self.goal in ("find", "cutoff"):
            parts = [advice, progress, self._quality()]
        return "\n\n".join(str(part) for part in parts if part is not None)

    def _progress(self) -> str:
        budget = "" if self.budget is None else f" of {self.budget:,}"
        progress = (
            f"Labels bought: {self.n_labels:,}{budget}. "
            f"Events among them: {self.n_events:,}. "
            f"Waiting for an answer: {self.n_pending:,}. Skipped: {self.n_skipped:,}."
        )
        if self.cost is not None:
            cap = "" if self.max_cost is None else f" of {self.max_cost:,.2f}"
            progress += f" Spent or reserved: {self.cost:,.2f}{cap}."
        if self.stop_reason is not None:
            progress += f" The campaign has stopped: {_STOPS[self.stop_reason]}."
        elif self.estimate is not None and self.estimate.reason is None:
            progress += " The figures below are provisional."
        return progress

    def _quality(self) -> str:
        if self.evaluation is not None:
            return str(self.evaluation)
        if self.estimate is None:
            return textwrap.fill(
                "The scorer is still in training. Labels chosen to train it would "
                "flatter it, so the AUC comes later, from random draws.",
                79,
            )
        figures = as_text(self.estimate)
        whole = self.estimate.whole_pool or self.estimate
        return figures if whole.reason else f"{figures}\n{_in_words(whole)}"


def status_of(study: Study, goal: str) -> CampaignStatus:
    """Describe a study."""
    study, ledger = study.advanced(), study.ledger
    if isinstance(study.sampler, JudgeScores):
        evaluation = evaluation_of(study)
        review = Review(first_estimate(evaluation), None, advice_on(evaluation))
    else:
        evaluation, review = None, study.sampler.review(study.pool, ledger)
    return CampaignStatus(
        n_labels=int(ledger.bought.sum()),
        n_events=int(ledger.label[ledger.bought].sum()),
        n_pending=int((ledger.label == PENDING).sum()),
        n_skipped=ledger.n_skipped,
        n_rounds=ledger.n_rounds,
        budget=ledger.budget.labels,
        phase=study.sampler.phase,
        stop_reason=study.stop_reason,
        estimate=review.estimate,
        certificate=review.certificate,
        advice=review.advice,
        evaluation=evaluation,
        cost=ledger.spent,
        max_cost=ledger.budget.max_cost,
        goal=goal,
        n_found=ledger.events.size,
        value_found=ledger.value_found,
        n_live=int(ledger.live.sum()),
    )


def note_on_batch(study: Study, size: int, wanted: int | None) -> str:
    """Say why a batch is short or empty, and how limited rounds stand."""
    ledger = study.ledger
    rounds, left = ledger.budget.rounds, ledger.labels_left
    if study.stop_reason is not None:
        return f"The campaign has stopped: {_STOPS[study.stop_reason]}."
    if rounds is not None and (size or ledger.n_rounds == rounds):
        unspent = f" Labels left: {left:,}." if left else ""
        if left and ledger.budget.max_cost is not None:
            unspent = f" Money left: {ledger.money_left:,.2f}."
        if left and ledger.n_rounds == rounds and not ledger.has_only_change_left:
            unspent += " To spend that, extend the campaign by a round."
        return f"This is round {ledger.n_rounds} of {rounds}.{unspent}"
    if size >= (wanted or 1):
        return ""
    if (
        left == 0
        or ledger.money_left < study.sampler.reserve(ledger)
        or (ledger.free().any() and not ledger.affordable().any())
    ):
        return "The budget is spent, or reserved by rows that wait for an answer."
    return study.sampler.why_it_waits


def _in_words(estimate: Estimate) -> str:
    low, high = estimate.auc_interval
    return textwrap.fill(
        f"So an event is ranked above a non-event about {estimate.auc:.0%} of the time "
        f"({low:.0%} to {high:.0%}), where chance would give 50%.",
        79,
    )

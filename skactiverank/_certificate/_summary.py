"""The certificate that users read."""

import math
import textwrap
from dataclasses import dataclass

from skactiverank._base._pickling import pickled_as, public
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._planning import labels_to_certify


@public("skactiverank")
@dataclass(frozen=True)
class Certificate:
    """How far the order of the cells may be from their best order.

    Printing it gives plain sentences with the assumptions. It says nothing of how
    good the cells are, or of the order within a cell.

    Attributes
    ----------
    regret_bound : float
        Proven: the regret is at most this, with probability at least 1 - `delta`.
    regret_estimate : float
        An estimate: the 1 - `delta` quantile of the regret under the posterior.
    certified : bool
        Whether `regret_bound` is at most `epsilon`.
    epsilon, delta : float
        The regret asked for, and the chance of being wrong.
    target : {"roc", "auc"}
        The kind of regret.
    n_cells, n_labels : int
        The cells that were ordered, and the random draws behind the bound.
    n_skipped : int
        The rows that the oracle could not label.
    more_labels : int or None
        An estimate of how many more draws would certify the order. None if there
        is no telling.
    notes : tuple of str
        What the statement assumes or leaves out.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> certificate = simulate([0.1, 0.5, 0.9], random_state=0).certificate
    >>> certificate.certified, certificate.regret_bound <= 0.05
    (True, True)
    """

    regret_bound: float
    regret_estimate: float
    certified: bool
    epsilon: float
    delta: float
    target: str
    n_cells: int
    n_labels: int
    n_skipped: int
    more_labels: int | None
    notes: tuple[str, ...]

    def __str__(self) -> str:
        if not self.n_labels:
            return "Nothing is certified: no random draw has been counted."
        kind = {"roc": "ROC regret", "auc": "AUC regret"}[self.target]
        level = f"{100 * (1 - self.delta):.6g}%"
        if self.certified:
            verdict = f"The order is certified at epsilon = {self.epsilon:g}."
        else:
            verdict = f"The order is not certified at epsilon = {self.epsilon:g}."
            if self.more_labels:
                verdict += f" That would take about {self.more_labels:,} more labels."
        skips = (
            f" The oracle skipped {self.n_skipped:,} rows." if self.n_skipped else ""
        )
        paragraphs = [
            f"Estimate: the {kind} of the order of the {self.n_cells:,} cells is "
            f"below {rounded_up(self.regret_estimate or 1e-3)} with {level} "
            "posterior probability.",
            f"Guarantee: it is at most {rounded_up(self.regret_bound)} with {level} "
            f"confidence, from {self.n_labels:,} random draws.{skips} {verdict}",
            " ".join(self.notes),
        ]
        return "\n".join(textwrap.fill(text, 79) for text in paragraphs if text)


def rounded_up(bound: float) -> str:
    """Write a proven bound to three decimals, in a way that keeps it true."""
    # The inner rounding keeps 0.07 from going up to 0.071 on a float's last bit.
    return f"{math.ceil(round(bound * 1000, 9)) / 1000:.3f}"


def summarise(
    evidence: Evidence, n_skipped: int = 0, notes: tuple[str, ...] = ()
) -> Certificate:
    """Write the certificate for the counts as they stand."""
    if evidence.one_class:
        notes = ("The draws do not hold both classes, so they prove nothing.", *notes)
    return Certificate(
        regret_bound=evidence.regret_bound,
        regret_estimate=evidence.regret_estimate,
        certified=evidence.regret_bound <= evidence.goal.epsilon,
        epsilon=evidence.goal.epsilon,
        delta=evidence.goal.delta,
        target=evidence.goal.target,
        n_cells=evidence.weights.size,
        n_labels=int(evidence.n_labels.sum()),
        n_skipped=n_skipped,
        more_labels=labels_to_certify(evidence),
        notes=notes,
    )


@pickled_as("Unproven")
class Unproven(Certificate):
    """Prints why there is no proof, in place of a bound that says nothing."""

    def __str__(self) -> str:
        return textwrap.fill(" ".join(self.notes), 79)


def unproven(
    goal: Goal, n_cells: int, n_skipped: int, why: str, more_labels: int | None = None
) -> Certificate:
    """Return the certificate of cells that no draw certifies."""
    return Unproven(
        regret_bound=1.0,
        regret_estimate=1.0,
        certified=False,
        epsilon=goal.epsilon,
        delta=goal.delta,
        target=goal.target,
        n_cells=n_cells,
        n_labels=0,
        n_skipped=n_skipped,
        more_labels=more_labels,
        notes=(why,),
    )

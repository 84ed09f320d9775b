"""A card as the scorer of a ranking."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import NDArray
from scipy.special import expit

from skactiverank._arrays import Floats
from skactiverank._scorecard._card import Card
from skactiverank._scorecard._estimator import Scorecard, as_scorecard
from skactiverank._table import as_table

_PLAIN = ("signs", "names", "named", "is_calibrated")


@dataclass(frozen=True, eq=False)
class ScorecardModel:
    """A fitted scorecard whose outputs point at the event.

    Its log-odds are delivered as they are, so that its points and its SQL give them too.
    """

    card: Card
    signs: list[int]
    """The constraint on each column of the pool."""
    names: list[str]
    named: bool
    """Whether the names are the user's own, rather than made from positions."""
    is_calibrated: bool = False

    def __repr__(self) -> str:
        return "ScorecardModel()"

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the event for each row."""
        return self.card.log_odds(as_table(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of no event and of the event."""
        return expit(self.decision_function(X)[:, None] * [-1, 1])

    def along(self, shift: float, scale: float) -> Self:
        """Fold a calibration line, whose `scale` is positive, into the points."""
        return replace(self, card=self.card.rescaled(shift, scale), is_calibrated=True)

    def scorecard(self, classes: NDArray[Any], event: Any) -> Scorecard:
        """Return it as users know it, with their sorted classes."""
        keys = self.names if self.named else range(len(self.names))
        signs = {key: sign for key, sign in zip(keys, self.signs, strict=True) if sign}
        return as_scorecard(
            self.card,
            monotonic_cst=signs or None,
            classes=classes,
            event=event,
            n_columns=len(self.names),
            names=self.names if self.named else None,
        )

    def to_values(self) -> dict[str, Any]:
        """Return arrays and JSON values, from which `from_values` makes the same model."""
        return self.card.to_values() | {name: getattr(self, name) for name in _PLAIN}

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Rebuild a model from `to_values`."""
        return cls(Card.from_values(values), *(values[name] for name in _PLAIN))

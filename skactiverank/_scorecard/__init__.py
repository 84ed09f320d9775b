"""A binned, additive model that can be read as a table of points or run as SQL."""

from skactiverank._scorecard._card import Card
from skactiverank._scorecard._estimator import (
    Scorecard,
    card_of,
    refuse_wrapped_scorecard,
)
from skactiverank._scorecard._fit import fit_card
from skactiverank._scorecard._layout import Layout
from skactiverank._scorecard._objections import objections

__all__ = [
    "Card",
    "Layout",
    "Scorecard",
    "card_of",
    "fit_card",
    "objections",
    "refuse_wrapped_scorecard",
]

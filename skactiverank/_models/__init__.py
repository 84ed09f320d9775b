"""Scorers, their reasons, the ranking that they give, and its file."""

# Importing a scorer registers it.
from skactiverank._models import _card_scorer, _default_scorer, _own_scorer  # noqa: F401

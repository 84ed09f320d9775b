"""From per-cell counts to an order, a proven bound on its regret, and an estimate."""

from skactiverank._certificate._blame import blame_for_bound, blame_for_regret
from skactiverank._certificate._calibration import fit_line
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._forecast import could_certify, draws_to_certify
from skactiverank._certificate._posterior import Hint
from skactiverank._certificate._summary import (
    Certificate,
    rounded_up,
    summarise,
    unproven,
)

__all__ = [
    "Certificate",
    "Evidence",
    "Goal",
    "Hint",
    "blame_for_bound",
    "blame_for_regret",
    "could_certify",
    "draws_to_certify",
    "fit_line",
    "rounded_up",
    "summarise",
    "unproven",
]

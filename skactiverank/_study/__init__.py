"""The centre: a pool, a ledger of questions, a sampler, and the study that joins them."""

from skactiverank._models._pool import EarlierRows, LabelledRows, Pool
from skactiverank._study._budget import REPEAT_LIMIT, Budget
from skactiverank._study._ledger import (
    MOST_SKIPS_IN_A_ROW,
    NO_LABEL,
    PENDING,
    SKIPPED,
    Ledger,
    Proposal,
    Purpose,
)
from skactiverank._study._result import CellFindings, Findings, Result, Review
from skactiverank._study._sampler import Sampler, State
from skactiverank._study._settings import Settings
from skactiverank._study._study import Study

__all__ = [
    "MOST_SKIPS_IN_A_ROW",
    "NO_LABEL",
    "PENDING",
    "REPEAT_LIMIT",
    "SKIPPED",
    "Budget",
    "CellFindings",
    "EarlierRows",
    "Findings",
    "LabelledRows",
    "Ledger",
    "Pool",
    "Proposal",
    "Purpose",
    "Result",
    "Review",
    "Sampler",
    "Settings",
    "State",
    "Study",
]

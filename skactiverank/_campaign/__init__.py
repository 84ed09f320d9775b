"""The loop kept in one file, for labels that take days or months."""

from skactiverank._campaign._agreement import Agreement, is_disputed
from skactiverank._campaign._board import Case, Seat
from skactiverank._campaign._campaign import Campaign
from skactiverank._campaign._desk import HOLD_MINUTES, Desk, score_columns
from skactiverank._campaign._handouts import offer_round
from skactiverank._campaign._status import CampaignStatus, status_of
from skactiverank._campaign._steps import check_labeller
from skactiverank._campaign._supply import is_round_due, progress_mark
from skactiverank._campaign._visit import LONGEST_INSTRUCTIONS, Refusal, Visit

__all__ = [
    "HOLD_MINUTES",
    "LONGEST_INSTRUCTIONS",
    "Agreement",
    "Campaign",
    "CampaignStatus",
    "Case",
    "Desk",
    "Refusal",
    "Seat",
    "Visit",
    "check_labeller",
    "is_disputed",
    "is_round_due",
    "offer_round",
    "progress_mark",
    "score_columns",
    "status_of",
]

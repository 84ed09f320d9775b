"""The loop kept in one file, for labels that take days or months."""

from skactiverank._campaign._assignments import Agreement, Screen, is_disputed
from skactiverank._campaign._campaign import Campaign
from skactiverank._campaign._carry_over import label_word
from skactiverank._campaign._create import Plan
from skactiverank._campaign._status import CampaignStatus, status_of
from skactiverank._campaign._steps import (
    CHANGE_HINT,
    UNASKED_HINT,
    AnswerError,
    check_labeller,
)
from skactiverank._campaign._storage._contents import Sheet
from skactiverank._campaign._storage._database import refuse_existing
from skactiverank._campaign._team import (
    HOLD_MINUTES,
    LONGEST_INSTRUCTIONS,
    Team,
    TeamStep,
    offer_round,
)
from skactiverank._campaign._view import (
    CampaignView,
    append_sheet,
    ask_again,
    create_campaign,
    free_id_name,
    open_for_labels,
)

__all__ = [
    "CHANGE_HINT",
    "HOLD_MINUTES",
    "LONGEST_INSTRUCTIONS",
    "UNASKED_HINT",
    "Agreement",
    "AnswerError",
    "Campaign",
    "CampaignStatus",
    "CampaignView",
    "Plan",
    "Screen",
    "Sheet",
    "Team",
    "TeamStep",
    "append_sheet",
    "ask_again",
    "check_labeller",
    "create_campaign",
    "free_id_name",
    "is_disputed",
    "label_word",
    "offer_round",
    "open_for_labels",
    "refuse_existing",
    "status_of",
]

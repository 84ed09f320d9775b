"""The loop kept in one file, for labels that take days or months."""

from skactiverank._campaign._append import MISSING_HINT, Appended, Batch
from skactiverank._campaign._assignments import Screen
from skactiverank._campaign._campaign import Campaign
from skactiverank._campaign._carry_over import label_word
from skactiverank._campaign._case import Agreement, Case
from skactiverank._campaign._create import Plan
from skactiverank._campaign._daily import daily
from skactiverank._campaign._rescue import rescue_labels
from skactiverank._campaign._retire import Retired
from skactiverank._campaign._status import CampaignStatus, status_of
from skactiverank._campaign._steps import (
    CHANGE_HINT,
    UNASKED_HINT,
    AnswerError,
    check_labeller,
)
from skactiverank._campaign._storage._contents import Sheet
from skactiverank._campaign._storage._database import (
    DamagedError,
    is_campaign_file,
    refuse_existing,
)
from skactiverank._campaign._storage._format import Work
from skactiverank._campaign._team import (
    HOLD_MINUTES,
    LONGEST_INSTRUCTIONS,
    Team,
    TeamStep,
    offer_round,
)
from skactiverank._campaign._times import as_days
from skactiverank._campaign._view import (
    CampaignView,
    SheetLoans,
    append_sheet,
    create_campaign,
    free_id_name,
    open_for_labels,
    retire_rows,
)

__all__ = [
    "CHANGE_HINT",
    "HOLD_MINUTES",
    "LONGEST_INSTRUCTIONS",
    "MISSING_HINT",
    "UNASKED_HINT",
    "Agreement",
    "AnswerError",
    "Appended",
    "Batch",
    "Campaign",
    "CampaignStatus",
    "CampaignView",
    "Case",
    "DamagedError",
    "Plan",
    "Retired",
    "Screen",
    "Sheet",
    "SheetLoans",
    "Team",
    "TeamStep",
    "Work",
    "append_sheet",
    "as_days",
    "check_labeller",
    "create_campaign",
    "daily",
    "free_id_name",
    "is_campaign_file",
    "label_word",
    "offer_round",
    "open_for_labels",
    "refuse_existing",
    "rescue_labels",
    "retire_rows",
    "status_of",
]

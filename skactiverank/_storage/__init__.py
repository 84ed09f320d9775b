"""Studies in files. It knows a sampler only by its name and its state."""

from skactiverank._storage._campaign_file import CampaignFile, Draft
from skactiverank._storage._contents import Part, Sheet, StoredPool
from skactiverank._storage._database import LogEntry, refuse_existing
from skactiverank._storage._format import FORMAT_VERSION
from skactiverank._storage._quick_step import Bookmarks, News, QuickStep
from skactiverank._storage._work import Work

__all__ = [
    "FORMAT_VERSION",
    "Bookmarks",
    "CampaignFile",
    "Draft",
    "LogEntry",
    "News",
    "Part",
    "QuickStep",
    "Sheet",
    "StoredPool",
    "Work",
    "refuse_existing",
]

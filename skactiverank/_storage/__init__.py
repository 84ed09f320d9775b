"""Studies in files. It knows a sampler only by its name and its state."""

from skactiverank._storage._campaign_file import CampaignFile, Draft, refuse_existing
from skactiverank._storage._contents import Part, Sheet, StoredPool
from skactiverank._storage._format import FORMAT_VERSION

__all__ = [
    "FORMAT_VERSION",
    "CampaignFile",
    "Draft",
    "Part",
    "Sheet",
    "StoredPool",
    "refuse_existing",
]

"""Reading what earlier releases stored. Nothing here may follow today's rules."""

from skactiverank._storage._released import _campaign_1 as campaign_1
from skactiverank._storage._released._pickles_1 import from_format_1
from skactiverank._storage._released._pickles_2 import from_format_2

__all__ = ["campaign_1", "from_format_1", "from_format_2"]

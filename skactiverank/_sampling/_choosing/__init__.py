"""Query selection: which rows are worth a label, and how many in each round."""

from skactiverank._sampling._choosing._candidates import (
    answerable,
    random_list,
    with_top_by_prior,
)
from skactiverank._sampling._choosing._cold_start import cold_start_rows
from skactiverank._sampling._choosing._groups import least_asked_groups
from skactiverank._sampling._choosing._hunting import hunt
from skactiverank._sampling._choosing._informative import (
    informative_rows,
    pick_informative,
)
from skactiverank._sampling._choosing._modal import ModalStrategy
from skactiverank._sampling._choosing._schedule import batch_sizes, next_batch_size
from skactiverank._sampling._choosing._sharpening import sharpened
from skactiverank._sampling._choosing._whole_curve import choose_rows

__all__ = [
    "ModalStrategy",
    "answerable",
    "batch_sizes",
    "choose_rows",
    "cold_start_rows",
    "hunt",
    "informative_rows",
    "least_asked_groups",
    "next_batch_size",
    "pick_informative",
    "random_list",
    "sharpened",
    "with_top_by_prior",
]

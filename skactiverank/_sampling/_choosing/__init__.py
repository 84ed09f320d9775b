"""Query selection: which rows are worth a label, and how many in each round."""

from skactiverank._sampling._choosing._candidates import answerable, candidates
from skactiverank._sampling._choosing._cold_start import cold_start_rows
from skactiverank._sampling._choosing._informative import informative_rows
from skactiverank._sampling._choosing._modal import ModalStrategy
from skactiverank._sampling._choosing._schedule import batch_sizes, next_batch_size
from skactiverank._sampling._choosing._whole_curve import choose_rows

__all__ = [
    "ModalStrategy",
    "answerable",
    "batch_sizes",
    "candidates",
    "choose_rows",
    "cold_start_rows",
    "informative_rows",
    "next_batch_size",
]

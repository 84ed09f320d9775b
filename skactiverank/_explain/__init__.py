"""Sharing a row's log-odds out among its columns.

Throughout, `parts` has a row for each row of a table and a column for each of its
columns, and says how far that column moves the row from some base.
"""

from skactiverank._explain._cells import cell_parts
from skactiverank._explain._listing import list_reasons
from skactiverank._explain._scorer import Background, BlendParts
from skactiverank._explain._sharing import adding_up_to, through

__all__ = [
    "Background",
    "BlendParts",
    "adding_up_to",
    "cell_parts",
    "list_reasons",
    "through",
]

"""When a team needs another round."""

import time
from typing import Any

from skactiverank._campaign._visit import Visit

# Rows that are put off hold back the estimate, so they must not pile up without end.
_MOST_PUT_OFF = 50
# One of a limited number of rounds is opened once the open rows are this share of the last.
_STRAGGLING_SHARE = 0.1


def is_round_due(visit: Visit, margin: int = 0) -> bool:
    """Say whether to choose more rows, given that `margin` should be left meanwhile."""
    board, budget = visit.board, visit.step.budget()
    n_new = len(board.offered) - len(board.put_off)
    if budget.rounds is not None:
        n_out = len(board.put_off) + sum(map(len, board.lent.values()))
        return not n_new and n_out <= _STRAGGLING_SHARE * board.n_in_last_round
    if board.n_questions >= (budget.labels or float("inf")):
        margin = 0  # only skips have freed budget, and they may yet be undone
    held = board.held_rows(time.time())
    n_new -= sum(row in board.offered and row not in board.put_off for row in held)
    return n_new <= margin and len(board.put_off) < _MOST_PUT_OFF


def progress_mark(visit: Visit) -> tuple[Any, ...]:
    """Return something that changes whenever the campaign's results could."""
    board, step = visit.board, visit.step
    return step.budget(), step.stored.n_parts, board.n_questions, board.n_answers

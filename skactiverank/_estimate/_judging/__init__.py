"""Judging scores that no label has shaped: where to draw, and what the draws show."""

from skactiverank._estimate._judging._design import draw_for_scores
from skactiverank._estimate._judging._figure import Figure
from skactiverank._estimate._judging._given import GivenScores
from skactiverank._estimate._judging._rounds import Sample, round_shares
from skactiverank._estimate._judging._verdict import Verdict, judge
from skactiverank._estimate._judging._working_model import WorkingModel

__all__ = [
    "Figure",
    "GivenScores",
    "Sample",
    "Verdict",
    "WorkingModel",
    "draw_for_scores",
    "judge",
    "round_shares",
]

"""Judging scores that exist, all on the same few labels."""

from skactiverank._evaluation._advice import advice_on
from skactiverank._evaluation._evaluate import evaluate
from skactiverank._evaluation._evaluation import Evaluation, caveats, in_words
from skactiverank._evaluation._of_study import evaluation_of, is_evaluation

__all__ = [
    "Evaluation",
    "advice_on",
    "caveats",
    "evaluate",
    "evaluation_of",
    "in_words",
    "is_evaluation",
]

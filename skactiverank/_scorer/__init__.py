"""The default scorer behind learned cells."""

from skactiverank._scorer._features import Features
from skactiverank._scorer._fit import fit_scorer
from skactiverank._scorer._groups import label_worth, make_folds
from skactiverank._scorer._logistic import LogisticFit
from skactiverank._scorer._model import Scorer

__all__ = [
    "Features",
    "LogisticFit",
    "Scorer",
    "fit_scorer",
    "label_worth",
    "make_folds",
]

"""The default scorer behind learned cells."""

from skactiverank._scorer._features import Features
from skactiverank._scorer._fit import fit_blend
from skactiverank._scorer._groups import label_worth, make_folds
from skactiverank._scorer._logistic import LogisticFit
from skactiverank._scorer._model import Blend

__all__ = [
    "Blend",
    "Features",
    "LogisticFit",
    "fit_blend",
    "label_worth",
    "make_folds",
]

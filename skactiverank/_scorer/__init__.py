"""The default scorer behind learned cells."""

from skactiverank._scorer._features import Features
from skactiverank._scorer._fit import fit_scorer, fit_with_held_out
from skactiverank._scorer._groups import make_folds
from skactiverank._scorer._model import Scorer

__all__ = ["Features", "Scorer", "fit_scorer", "fit_with_held_out", "make_folds"]

"""Pure exploration: answer a question about Bernoulli or Gaussian arms with few draws.

It follows Degenne and Koolen (2019), *Pure Exploration with Multiple Correct Answers*.
"""

from skactiverank.exploration._best_arm import BestArm, EpsilonBestArm
from skactiverank.exploration._families import Gaussian
from skactiverank.exploration._low_arms import AnyLowArm, MinimumThreshold
from skactiverank.exploration._pairs import EpsilonRanking
from skactiverank.exploration._problem import Problem
from skactiverank.exploration._track_and_stop import (
    ArmError,
    Exploration,
    track_and_stop,
)

__all__ = [
    "AnyLowArm",
    "ArmError",
    "BestArm",
    "EpsilonBestArm",
    "EpsilonRanking",
    "Exploration",
    "Gaussian",
    "MinimumThreshold",
    "Problem",
    "track_and_stop",
]

"""Rank an unlabelled pool with few labels, and know how good the ranking is."""

from skactiverank import (
    datasets,
    exceptions,
    exploration,
    metrics,
    oracles,
    partitions,
    policies,
    scenarios,
)
from skactiverank._campaign import Campaign, CampaignStatus
from skactiverank._certificate import Certificate
from skactiverank._estimate import Estimate
from skactiverank._estimators import (
    ActiveBipartiteRanker,
    PassiveRanker,
    UncertaintySamplingRanker,
)
from skactiverank._evaluation import Evaluation, evaluate
from skactiverank._scorecard import Scorecard
from skactiverank._simulation import (
    ContinuousRanking,
    Simulation,
    labels_needed,
    rank_continuous,
    simulate,
)

__version__ = "0.1.0"

__all__ = [
    "ActiveBipartiteRanker",
    "Campaign",
    "CampaignStatus",
    "Certificate",
    "ContinuousRanking",
    "Estimate",
    "Evaluation",
    "PassiveRanker",
    "Scorecard",
    "Simulation",
    "UncertaintySamplingRanker",
    "datasets",
    "evaluate",
    "exceptions",
    "exploration",
    "labels_needed",
    "metrics",
    "oracles",
    "partitions",
    "policies",
    "rank_continuous",
    "scenarios",
    "simulate",
]

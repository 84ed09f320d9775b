from . import (
    datasets,
    exceptions,
    exploration,
    metrics,
    oracles,
    partitions,
    policies,
    scenarios,
)
from ._campaign import Campaign, CampaignStatus
from ._certificate import Certificate
from ._estimate import Estimate
from ._estimators import ActiveBipartiteRanker, PassiveRanker, UncertaintySamplingRanker
from ._estimators._loaded import LoadedRanker, load
from ._estimators._old_pickles import upgrade_pickle
from ._evaluation import Evaluation, evaluate
from ._scorecard import Scorecard
from ._simulation import (
    ContinuousRanking,
    Simulation,
    labels_needed,
    rank_continuous,
    simulate,
)

__version__: str

__all__ = [
    "ActiveBipartiteRanker",
    "Campaign",
    "CampaignStatus",
    "Certificate",
    "ContinuousRanking",
    "Estimate",
    "Evaluation",
    "LoadedRanker",
    "PassiveRanker",
    "Scorecard",
    "Simulation",
    "UncertaintySamplingRanker",
    "datasets",
    "evaluate",
    "exceptions",
    "exploration",
    "labels_needed",
    "load",
    "metrics",
    "oracles",
    "partitions",
    "policies",
    "rank_continuous",
    "scenarios",
    "simulate",
    "upgrade_pickle",
]

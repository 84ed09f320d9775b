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
from ._certificate._summary import Certificate
from ._models._scorecard._estimator import Scorecard
from ._quality._estimate import Estimate
from ._rankers._active import ActiveBipartiteRanker
from ._rankers._backtest import backtest
from ._rankers._backtest_result import Backtest
from ._rankers._baselines import PassiveRanker, UncertaintySamplingRanker
from ._rankers._continuous import ContinuousRanking, rank_continuous
from ._rankers._evaluate import evaluate
from ._rankers._evaluation import Evaluation
from ._rankers._loaded import LoadedRanker, load
from ._rankers._old_pickles import upgrade_pickle
from ._rankers._simulate import Simulation, labels_needed, simulate

__version__: str

__all__ = [
    "ActiveBipartiteRanker",
    "Backtest",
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
    "backtest",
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

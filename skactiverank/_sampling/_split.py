"""How the budget, the rows and the rounds are divided between training and certifying."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from skactiverank._study import Budget

# Past this many labels a scorer gains little, so all further ones go to the proof.
_AMPLE = 2_000
_SET_ASIDE_SHARE = 0.2
# With so few rounds, none can be spared for the draws alone.
_FEW_ROUNDS = 3


def check_holdout(holdout: Any, budget: int | None) -> None:
    """Refuse a holdout that is neither a count, a share nor "auto"."""
    if isinstance(holdout, bool) or not isinstance(holdout, Real):
        valid = isinstance(holdout, str) and holdout == "auto"
    elif isinstance(holdout, Integral):
        valid = 0 <= int(holdout) < (budget or math.inf)
    else:
        valid = 0 <= float(holdout) < 1
    if not valid:
        raise ValueError(
            'holdout must be "auto", a count of labels below the budget, or a '
            f"share from 0 to below 1; got {holdout!r}."
        )


@dataclass(frozen=True)
class LabelSplit:
    """The split for learned cells, fixed before any label is bought."""

    n_training: int
    n_set_aside: int
    n_early_draws: int
    """Draws that go out with the last training round, before the cells exist."""
    training_rounds: int | None = None


def split_labels(holdout: Any, budget: Budget, n_unlabelled: int) -> LabelSplit:
    """Divide the labels, the rows and the rounds."""
    total, batch_size = budget.most_labels(n_unlabelled), budget.batch_size
    if holdout == "auto":
        n_held = max(total // 2, total - _AMPLE)
    elif isinstance(holdout, Integral):
        n_held = min(int(holdout), max(total - 1, 0))
    else:
        n_held = int(holdout * total)
    n_training = min(total - n_held, n_unlabelled)

    rounds, n_early = budget.rounds, 0
    if rounds is not None and n_training < total:
        if rounds > _FEW_ROUNDS:
            rounds -= max(1, round(rounds * (1 - n_training / total)))
            rounds = max(rounds, 1)
            n_training = min(n_training, rounds * (batch_size or n_training))
        else:
            n_early = min(total - n_training, batch_size or total)
            n_training = min(total - n_early, n_unlabelled)

    n_draws = total - n_training
    if budget.labels is None:
        # The run may stop long before the pool ends, so leave the scorer a choice.
        wanted = min(n_draws, n_unlabelled * 3 // 4)
    else:
        wanted = math.ceil(
            n_unlabelled * max(_SET_ASIDE_SHARE, n_draws / max(total, 1))
        )
    n_set_aside = min(wanted, n_unlabelled - n_training) if n_draws else 0
    return LabelSplit(n_training, n_set_aside, n_early, rounds)

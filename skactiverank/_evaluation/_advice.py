"""Whether more labels would settle how the scores compare, in words."""

import numpy as np

from skactiverank._evaluation._evaluation import Evaluation


def advice_on(evaluation: Evaluation) -> str:
    """Say what to do next in a campaign."""
    first = next(iter(evaluation.estimates.values()))
    if n_open := int((evaluation.queries["status"] == "pending").sum()):
        return f"Answer the {n_open:,} open rows: a round counts once it is answered."
    n_left = evaluation.n_rows - len(evaluation.queries)
    if not n_left:
        return "This pool has no more labels to give."
    if first.reason is not None:
        return "More labels are needed: judging a score takes both classes."
    n_bought = evaluation.labels.size
    n_then = n_bought + min(n_bought, n_left)
    # The variance goes as 1 / n less 1 / N, for n labels from N rows.
    n_all = n_bought + n_left
    fall = 1 - np.sqrt((1 / n_then - 1 / n_all) / (1 / n_bought - 1 / n_all))
    if evaluation.n_groups is None:
        return (
            f"Forecast: with {n_then:,} labels the intervals should be about {fall:.0%} "
            "narrower."
        )
    return (
        f"Forecast: with {n_then:,} labels the intervals should be at most {fall:.0%} "
        "narrower. Only more groups reduce the doubt about new ones."
    )

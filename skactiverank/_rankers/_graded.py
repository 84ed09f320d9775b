"""A ranker with random draws, and what it knows of its own quality."""

import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._rankers._base import BaseRanker
from skactiverank._rankers._decisions import Decisions, closed_edges
from skactiverank._study._sampler import Found, Result


class GradedRanker(BaseRanker, Decisions):
    """A ranker that can say how good it is."""

    _doubts: tuple[str, ...]
    _found: Found

    def _adopt(self, result: Result) -> None:
        findings = result.findings
        assert findings.estimate is not None
        self.estimate_, self._described = findings.estimate, result.described
        self._assessment, self._doubts = findings.assessment, findings.doubts
        self._found = result.found
        super()._adopt(result)


def calibration_check(
    ranker: GradedRanker, edges: ArrayLike | None
) -> pd.DataFrame | None:
    """Test a fitted ranker's probabilities on its labels, if they can be tested."""
    assessment = ranker._assessment
    table = None if assessment is None else assessment.check(closed_edges(edges))
    return None if table is None else table[table["n_rows"] > 0]


def events_found(ranker: GradedRanker) -> Found:
    """Return the events that a fitted ranker knows of."""
    return ranker._found


def doubts_of(ranker: GradedRanker) -> tuple[str, ...]:
    """Return the ways in which a fitted ranker's figures could be misread."""
    selection = None if ranker._assessment is None else ranker._assessment.selection()
    return (*ranker._doubts, *filter(None, [selection]))

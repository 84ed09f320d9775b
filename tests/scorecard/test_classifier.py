"""The scorecard on its own."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from skactiverank._scorecard import Scorecard


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([Scorecard()])
def test_estimator_checks(estimator, check):
    check(estimator)

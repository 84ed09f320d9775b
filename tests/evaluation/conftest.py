import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


def simulated_scores(n_rows, seed=0, level=-2.0):
    rng = np.random.default_rng(seed)
    risk, noise = rng.normal(size=(2, n_rows))
    y = (rng.random(n_rows) < expit(1.5 * risk + level)).astype(int)
    return pd.DataFrame({"champion": risk + noise, "challenger": risk}), y


@pytest.fixture
def simulate():
    """Make two simulated scores, of which the challenger is the better, and labels."""
    return simulated_scores


@pytest.fixture
def scored():
    return simulated_scores(2000)

import doctest
import inspect
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from skactiverank import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def defined_in(finder, module, member, usual=doctest.DocTestFinder._from_module):
    """Let doctest find a class whose `__module__` is the public one that exports it."""
    if module is None or not isinstance(member, type):
        return usual(finder, module, member)
    return bool(
        re.search(rf"^class {member.__name__}\b", inspect.getsource(module), re.M)
    )


doctest.DocTestFinder._from_module = defined_in


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Most docstring examples fit a ranker, and cannot carry a mark themselves."""
    for item in items:
        if isinstance(item, pytest.DoctestItem):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("the public tables are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def credit():
    """A simulated pool and test set: X, y, X_test, y_test."""
    X, y = datasets.make_credit(4500, random_state=0)
    return X[:1500], y.to_numpy()[:1500], X[1500:], y.to_numpy()[1500:]


@pytest.fixture(scope="session")
def alerts():
    """Eight simulated days of 200 rows, by id, and their labels."""
    rng, n = np.random.default_rng(0), 1600
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2026-03-01")
            + pd.to_timedelta(np.arange(n) // 200, "D"),
            "speed": rng.normal(size=n),
            "amount": rng.lognormal(4, 1, n).round(4),
            "shop": rng.choice(list("ABC"), n),
        },
        index=pd.Index([f"row-{i:05}" for i in range(n)], name="id"),
    )
    y = rng.random(n) < 1 / (1 + np.exp(4 - 2.5 * X["speed"]))
    return X, y.astype(int)


@pytest.fixture
def grades():
    """A simulated pool of four grades with known rates: X, y."""
    rng = np.random.default_rng(0)
    grade = rng.integers(4, size=2000)
    y = rng.random(2000) < np.array([0.05, 0.2, 0.4, 0.7])[grade]
    return pd.DataFrame({"grade": np.array(list("ABCD"))[grade]}), y.astype(int)


class Recorder:
    """An oracle that looks labels up by position and remembers each call."""

    def __init__(self, labels):
        self.labels = np.asarray(labels)
        self.calls = []

    def __call__(self, ids):
        self.calls.append(np.array(ids))
        return self.labels[ids]

    @property
    def asked(self):
        return np.concatenate([np.zeros(0, int), *self.calls])


@pytest.fixture
def recorder():
    return Recorder

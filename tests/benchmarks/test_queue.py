import numpy as np
import pandas as pd
import pytest

from skactiverank.benchmarks.__main__ import main
from skactiverank.benchmarks._queue import Arrivals


def test_a_late_review_finds_nothing():
    day, values = np.array([0, 0, 1, 3]), np.array([1.0, 2, 4, 8])
    arrivals = Arrivals(pd.DataFrame({"x": day}), np.ones(4, int), day, values)
    reviewed_on = np.array([2, 3, -1, -1])
    assert arrivals.yield_of(reviewed_on) == {
        "reviews": 2,
        "stale": 1,
        "found": 1,
        "value": 1,
    }
    assert arrivals.waiting(3, reviewed_on).tolist() == [2, 3]
    assert arrivals.waiting(4, reviewed_on).tolist() == [3]


@pytest.mark.slow
def test_a_quick_run_gives_each_method_the_same_reviews(shared_data, tmp_path, capsys):
    folders = ["--out", str(tmp_path), "--data", str(shared_data)]
    main(["queue", "--quick", "--jobs", "1", *folders])
    assert "Left among the live rows" in capsys.readouterr().out
    runs = pd.read_csv(tmp_path / "queue.csv")
    assert set(runs["method"]) == {"skactiverank", "linear", "forest", "blend"}
    assert (runs["reviews"] == 80).all()
    assert not runs["stale"].any()

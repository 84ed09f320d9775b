import pandas as pd
import pytest

from skactiverank.benchmarks.__main__ import main


@pytest.mark.slow
def test_a_quick_run_counts_every_event_once(shared_data, tmp_path, capsys):
    folders = ["--out", str(tmp_path), "--data", str(shared_data)]
    main(["finding", "--quick", "--jobs", "1", *folders])
    assert "greedy forest" in capsys.readouterr().out
    runs = pd.read_csv(tmp_path / "finding.csv")
    assert (runs["found"] + runs["left"]).nunique() == 1
    assert (runs["found"] > 100).all()

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank.benchmarks.__main__ import main
from skactiverank.benchmarks._honesty import auc_with_error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "printed", "n_figures"),
    [
        ("cells", "ratio to passive", 0),
        ("coverage", "AUC coverage", 0),
        ("hard_pools", "events five times sooner", 0),
        ("groups", "AUC on new customers", 0),
        ("rare", "prior score alone", 0),
        ("history", "ratio", 0),
        ("paper", "active-rank", 4),
        ("scale", "Slope", 1),
        ("reasons", "same first reason", 0),
    ],
)
def test_quick_runs(name, printed, n_figures, tmp_path, capsys):
    main([name, "--quick", "--jobs", "1", "--out", str(tmp_path)])
    assert printed in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == n_figures


@pytest.mark.slow
def test_tables(shared_data, tmp_path, capsys):
    main(
        [
            "tables",
            "--quick",
            "--jobs",
            "1",
            "--out",
            str(tmp_path),
            "--data",
            str(shared_data),
        ]
    )
    assert "coverage" in capsys.readouterr().out
    assert (tmp_path / "learning-curves.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("text", "told, appended"),
        ("priors", "isolation forest"),
        ("spending", "ignoring price"),
        ("lending", "error, accepts"),
        ("swaps", "swapped in, covered"),
        ("unasked", "sum of probabilities"),
        ("folder", "coverage"),
    ],
)
def test_quick_runs_on_public_tables(name, printed, shared_data, tmp_path, capsys):
    main(
        [
            name,
            "--quick",
            "--jobs",
            "1",
            "--out",
            str(tmp_path),
            "--data",
            str(shared_data),
        ]
    )
    assert printed in capsys.readouterr().out


def test_help_describes_the_benchmarks(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    assert "0.3% events" in " ".join(capsys.readouterr().out.split())


def test_tables_say_where_the_data_goes():
    with pytest.raises(SystemExit, match="--data"):
        main(["tables", "--quick"])


@pytest.mark.slow
def test_delong_s_error_is_the_spread_of_the_auc_over_samples():
    rng, y = np.random.default_rng(0), np.arange(300) % 5 // 4
    samples = rng.normal(y, size=(600, y.size)).round(1)
    aucs, errors = np.array([auc_with_error(y, scores) for scores in samples]).T
    assert aucs[0] == pytest.approx(roc_auc_score(y, samples[0]))
    assert errors.mean() == pytest.approx(aucs.std(), rel=0.08)

import pytest

from skactiverank.benchmarks.__main__ import main


@pytest.mark.parametrize(
    ("name", "printed", "n_figures"),
    [
        ("cells", "ratio to passive", 0),
        ("coverage", "AUC coverage", 0),
        ("rare", "prior score alone", 0),
        ("paper", "active-rank", 4),
        ("scale", "Slope", 1),
    ],
)
def test_quick_runs(name, printed, n_figures, tmp_path, capsys):
    main([name, "--quick", "--jobs", "1", "--out", str(tmp_path)])
    assert printed in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == n_figures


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


def test_tables_say_where_the_data_goes():
    with pytest.raises(SystemExit, match="--data"):
        main(["tables", "--quick"])

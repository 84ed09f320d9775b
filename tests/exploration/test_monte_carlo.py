"""Error rates and costs over many simulated runs."""

import numpy as np
import pytest

from skactiverank.benchmarks import _poster
from skactiverank.benchmarks._running import Options
from skactiverank.exploration import (
    AnyLowArm,
    BestArm,
    EpsilonBestArm,
    EpsilonRanking,
    MinimumThreshold,
    _families,
    track_and_stop,
)

pytestmark = pytest.mark.slow


def mean_draws(n_runs, *arguments, **settings):
    runs = (
        track_and_stop(*arguments, **settings, random_state=seed)
        for seed in range(n_runs)
    )
    return np.mean([run.n_draws for run in runs])


@pytest.mark.filterwarnings("ignore:No answer passed the threshold")
@pytest.mark.parametrize(
    ("problem", "means", "wrong"),
    [
        (BestArm(), [0.5, 0.501], [0]),
        (EpsilonBestArm(0.001), [0.5, 0.502], [0]),
        (MinimumThreshold(0.5), [0.501, 0.501], [True]),
        (AnyLowArm(0.5), [0.501, 0.501], [0, 1]),
        (EpsilonRanking(0.001), [0.5, 0.502], [(0, 1)]),
    ],
)
def test_error_rate_is_at_most_delta(problem, means, wrong, monkeypatch):
    delta = 0.2

    def error_rate():
        runs = (
            track_and_stop(
                problem, means, delta, growth=1, max_draws=256, random_state=seed
            )
            for seed in range(40)
        )
        return np.mean(
            [r.stop_reason == "answered" and r.answer in wrong for r in runs]
        )

    assert error_rate() <= delta
    # The means are hard enough to expose a threshold of ln(1/δ) alone.
    monkeypatch.setattr(_families, "mixture_cost", lambda events, counts: 0 * counts)
    assert error_rate() > delta


def test_heuristic_threshold_matches_garivier_and_kaufmann():
    means = [0.5, 0.45, 0.43, 0.4]
    # The standard error is 6% here. The poster benchmark takes it down to 1%.
    draws = mean_draws(150, BestArm(), means, tracking="D", threshold="heuristic")
    assert draws == pytest.approx(4052, rel=0.1)


def test_proven_threshold_takes_about_three_times_as_many():
    draws = mean_draws(20, BestArm(), [0.5, 0.45, 0.43, 0.4], tracking="D")
    assert draws == pytest.approx(11_800, rel=0.2)


def test_sticky_saves_a_tenth_on_tied_arms():
    case = AnyLowArm(0.5), [0.3] * 4, np.exp(-80)
    sticky = mean_draws(40, *case, sticky=True)
    assert sticky == pytest.approx(1174, rel=0.07)
    assert sticky <= 0.9 * mean_draws(40, *case)


def test_the_pilot_avoids_the_cost_of_a_bad_order():
    case = AnyLowArm(0.5), [0.45, 0.4, 0.3, 0.3], np.exp(-80)
    plain = mean_draws(20, *case)
    assert plain == pytest.approx(1265, rel=0.1)
    assert mean_draws(20, *case, sticky=True) <= 2 * plain
    bad = mean_draws(10, *case, sticky=True, order=range(4))
    assert bad == pytest.approx(19_076, rel=0.1)


def test_the_poster_command_prints_tables_and_saves_figures(tmp_path, capsys):
    _poster.run(Options(out=tmp_path, quick=True))
    printed = capsys.readouterr().out
    for title in ("Any Low Arm", "Minimum Threshold", "Best arm", "wrong answer"):
        assert title in printed
    for name in ("sticky", "tracking"):
        assert (tmp_path / f"poster-{name}.png").read_bytes().startswith(b"\x89PNG")

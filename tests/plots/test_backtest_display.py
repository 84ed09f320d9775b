import numpy as np
import pytest
from matplotlib.figure import Figure

from skactiverank import backtest
from skactiverank.plots import BacktestDisplay


def test_the_rates_are_drawn_and_a_small_failing_segment_is_not_dropped():
    by = np.repeat(np.arange(25), [*[20] * 24, 4])
    y = (np.arange(by.size) % 10 == 0) | (by == 24)
    result = backtest(np.full(by.size, 0.1), y, by=by)
    ax = BacktestDisplay(result.segments).plot(Figure().subplots()).ax_
    drawn = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert drawn["Observed, fails"] == [[1, 19]]
    assert drawn["Observed"] == [[0.1, place] for place in range(19)]
    assert ax.get_yticklabels()[19].get_text() == "24"
    ends = ax.collections[-1].get_segments()[0][:, 0]
    assert list(ends) == list(result.segments.loc[24, ["low", "high"]])
    with pytest.raises(TypeError, match=r"result\.grades"):
        BacktestDisplay(result)

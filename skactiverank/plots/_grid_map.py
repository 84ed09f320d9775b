"""A map of a grid on two columns."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_choice
from skactiverank._base._arrays import Ints
from skactiverank._base._printing import shortened
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._predictor import ranking_of
from skactiverank._tables._columns import RARE
from skactiverank.partitions import QuantileGrid, UniformGrid
from skactiverank.partitions._axes import Axis, Intervals
from skactiverank.partitions._product import coordinates
from skactiverank.plots import _display
from skactiverank.plots._cells import informed_rates
from skactiverank.plots._display import LITERAL, Display, check_ranker

_VALUES = {"event_rate": "Estimated event rate", "n_labels": "Random draws"}
_MOST_TICKS = 10
_LONGEST_TICK, _LONGEST_NAME = 16, 40


class GridMapDisplay(Display):
    """The cells of a grid on two columns, coloured by event rate or by draws.

    Bins are drawn the same size whatever their width. Empty cells are hatched.

    Parameters
    ----------
    values : array-like of shape (n_y_bins, n_x_bins)
        One number per cell, from the bottom left; NaN for an empty cell.
    x_name, y_name : str
        The two columns.
    x_ticks, y_ticks : mapping from float to str
        Tick labels by position. Bin i reaches from i to i + 1.
    value : {"event_rate", "n_labels"}, default="event_rate"
        What `values` holds.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import GridMapDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker("quantile", n_cells=3, budget=300, random_state=0)
    >>> display = GridMapDisplay.from_estimator(ranker.fit(X[["age", "housing"]], y))
    >>> display.values.shape, display.x_name
    ((2, 3), 'age')
    """

    def __init__(
        self,
        *,
        values: ArrayLike,
        x_name: str,
        y_name: str,
        x_ticks: Mapping[float, str],
        y_ticks: Mapping[float, str],
        value: str = "event_rate",
    ) -> None:
        self.values = np.asarray(values, dtype=float)
        self.x_name, self.y_name = x_name, y_name
        self.x_ticks, self.y_ticks = x_ticks, y_ticks
        self.value = check_choice("value", value, _VALUES)

    @classmethod
    def from_estimator(
        cls,
        ranker: ActiveBipartiteRanker,
        *,
        value: str = "event_rate",
        ax: Axes | None = None,
    ) -> Self:
        """Map a column of `ranker.cells_`.

        Parameters
        ----------
        ranker : ActiveBipartiteRanker
            Fitted on two columns, with a uniform or quantile grid.
        value : {"event_rate", "n_labels"}, default="event_rate"
            The column that gives the colour.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        GridMapDisplay

        Raises
        ------
        ValueError
            For any other partition, or any other number of columns.
        """
        check_ranker(ranker)
        check_choice("value", value, _VALUES)
        grid: Any = ranker.partition_
        if not has_map(ranker):
            raise ValueError(
                'A map needs partition="uniform" or "quantile" on exactly two columns; '
                f"got {type(grid).__name__} on {ranker.n_features_in_}. "
                "CellRatesDisplay shows the cells of any partition."
            )
        cells = ranker.cells_
        column = informed_rates(cells) if value == "event_rate" else cells[value]
        index = ranking_of(ranker).cells
        assert index is not None
        axes = [along.axis for along in coordinates(grid)]
        x, y = (along.bins[index.keys[index.order]] for along in coordinates(grid))
        (width, x_ticks), (height, y_ticks) = map(_layout, axes, (x, y))
        values = np.full((height, width), np.nan)
        values[y, x] = column.to_numpy()
        x_name, y_name = (axis.column.name for axis in axes)
        return cls(
            values=values,
            x_name=x_name,
            y_name=y_name,
            x_ticks=x_ticks,
            y_ticks=y_ticks,
            value=value,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        height, width = self.values.shape
        ax.set(xlim=(0, width), ylim=(0, height))
        ax.set_xlabel(shortened(self.x_name, _LONGEST_NAME), **LITERAL)
        ax.set_ylabel(shortened(self.y_name, _LONGEST_NAME), **LITERAL)
        places, names = _thinned(self.x_ticks)
        crowded = len(names) * max(map(len, names), default=0) > 24
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(
            places, names, size="small", **LITERAL | (slant if crowded else {})
        )
        ax.set_yticks(*_thinned(self.y_ticks), size="small", **LITERAL)
        if np.isnan(self.values).all():
            _display.say(ax, "There are no random draws.")
            return
        ax.fill_between(
            [0, width], height, fc="none", ec="0.75", hatch="////", zorder=0
        )
        tiles = ax.pcolormesh(
            self.values,
            cmap=colormaps["Blues"],
            vmin=0,
            vmax=np.nanmax(self.values) or 1,
            rasterized=True,
        )
        bar = ax.figure.colorbar(tiles, ax=ax, label=_VALUES[self.value])
        if self.value == "event_rate":
            bar.ax.yaxis.set_major_formatter(_display.as_percent)
        else:
            bar.locator = MaxNLocator(6, integer=True)


def has_map(ranker: ActiveBipartiteRanker) -> bool:
    """Say whether the cells form a grid on two columns."""
    is_grid = isinstance(ranker.partition_, UniformGrid | QuantileGrid)
    return is_grid and ranker.n_features_in_ == 2


def _layout(axis: Axis, occupied: Ints) -> tuple[int, dict[float, str]]:
    """Return the number of bins, and ticks: numbers at edges, names in the middle."""
    column = axis.column
    ticks: dict[float, str] = {}
    if column.common_levels:
        bins = axis.bins(np.arange(len(column.common_levels), dtype=float))
        for number in np.unique(bins).tolist():
            first, last = (
                column.levels[i] for i in np.flatnonzero(bins == number)[[0, -1]]
            )
            several = f"{first} to {last}" if column.kind == "ordered" else "any other"
            ticks[number + 0.5] = first if first == last else several
    elif isinstance(axis, Intervals):
        names = [column.show(edge) for edge in axis.edges]
        if len(set(names)) < len(names):
            names = [column.show(edge, digits=12) for edge in axis.edges]
        if column.kind == "date" and len({name[:10] for name in names}) == len(names):
            names = [name[:10] for name in names]
        ticks.update(enumerate(names, start=1))
    gap = "rare or missing" if RARE in column.levels else "missing"
    if (occupied < axis.size).all():
        return axis.size, ticks
    return axis.size + 1, ticks | {axis.size + 0.5: gap}


def _thinned(ticks: Mapping[float, str]) -> tuple[list[float], list[str]]:
    """Keep evenly spaced ticks, counting from the last, which may say "missing"."""
    step = math.ceil(len(ticks) / _MOST_TICKS) or 1
    places = sorted(ticks)[::-step][::-1]
    return places, [shortened(ticks[place], _LONGEST_TICK) for place in places]

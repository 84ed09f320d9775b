"""Partitions: fixed ways to turn rows into cells."""

from skactiverank.partitions._grids import QuantileGrid, UniformGrid
from skactiverank.partitions._product import Partition
from skactiverank.partitions._score_bins import ScoreBins
from skactiverank.partitions._segments import Segments

__all__ = ["Partition", "QuantileGrid", "ScoreBins", "Segments", "UniformGrid"]

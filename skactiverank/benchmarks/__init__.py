"""Compare ways of buying labels on a table whose labels you already have."""

from skactiverank.benchmarks._compare import Comparison, compare

__all__ = ["Comparison", "compare"]

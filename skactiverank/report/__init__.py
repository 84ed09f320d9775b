"""One self-contained HTML file that says how good a ranking or a given score is."""

from skactiverank.report._backtest import write_backtest_report
from skactiverank.report._write import write_evaluation_report, write_report

__all__ = ["write_backtest_report", "write_evaluation_report", "write_report"]

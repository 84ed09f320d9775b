"""One self-contained HTML file that says how good a ranking or a given score is."""

from skactiverank.report._write import write_evaluation_report, write_report

__all__ = ["write_evaluation_report", "write_report"]

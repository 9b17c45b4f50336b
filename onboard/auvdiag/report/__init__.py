"""Mission reports: `chart` gathers a replay as it runs, `panels` arranges it, `page` writes the HTML."""

from auvdiag.report.chart import Chart
from auvdiag.report.page import write_overview, write_report

__all__ = ["Chart", "write_overview", "write_report"]

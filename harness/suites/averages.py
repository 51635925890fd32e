"""A system's mean across datasets."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from harness.core.figure import Figure
from harness.results.report import Report


def with_averages(report: Report) -> Report:
    """For the measures that every dataset shares. One withheld or failed cell withholds it."""
    datasets = {row.dataset for row in report.results} | {f.dataset for f in report.failures}
    if len(datasets) < 2 or not report.results:
        return report
    rows = {(row.system, row.dataset): row for row in report.results}
    shared = [
        m for m in report.results[0].figures if all(m in row.figures for row in report.results)
    ]
    averages = {
        system: {
            measure: _mean(
                [
                    rows[system, d].figures[measure] if (system, d) in rows else Figure("withheld")
                    for d in sorted(datasets)
                ]
            )
            for measure in shared
        }
        for system, _ in rows
    }
    return replace(report, averages=averages)


def _mean(cells: Sequence[Figure]) -> Figure:
    codes = tuple(dict.fromkeys(code for cell in cells for code in cell.findings))
    values = [cell.value for cell in cells if cell.value is not None]
    if len(values) < len(cells):
        return Figure("withheld", findings=codes)
    return Figure("qualified" if codes else "reported", fmean(values), findings=codes)

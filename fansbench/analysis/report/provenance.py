"""What went wrong in a run, and where and with what it was computed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from ...store.results.results import Results
from ..tables.table import MISSING, ResultTable
from .blocks import Folded, NamedTable, Paragraph, ReportBlock

_MAX_FAILURES = 50


def incidents(results: Results) -> Iterator[ReportBlock]:
    """Show the failures with their tracebacks, the skipped data sets and the warnings."""
    failures = results.incidents.failures()
    for failure in failures[:_MAX_FAILURES]:
        yield Folded(str(failure), [Paragraph(failure.traceback, "code")])
    lines = [f"Skipped {reason}" for reason in results.manifest.unread().values()]
    lines += results.manifest.definition.describe_faults()
    lines += results.incidents.warnings()
    yield from map(Paragraph, lines)
    if not lines and not failures:
        yield Paragraph("None.")


def provenance(results: Results) -> Iterator[ReportBlock]:
    """Show the hosts, the package versions and the study's definition."""
    yield NamedTable("hosts", _hosts_table(results))
    starts = [{"started": start.started, **start.versions} for start in results.manifest.sessions]
    caption = "Each start of the run, with its package versions"
    yield NamedTable("versions", ResultTable(caption, pd.DataFrame(starts), label_columns=1))
    study = json.dumps(results.manifest.definition.to_json(), ensure_ascii=False)
    yield Folded("The study, with data hashes", [Paragraph(study)])


def _hosts_table(results: Results) -> ResultTable:
    cells: Counter[tuple[str, str]] = Counter()
    jobs = defaultdict(list)
    for (host, cpu, job), count in results.origins.items():
        cells[host, cpu] += count
        if job:
            jobs[host, cpu].append(job)
    rows = []
    for (host, cpu), count in cells.items():
        rows.append([host, cpu, ", ".join(jobs[host, cpu]) or MISSING, count])
    frame = pd.DataFrame(rows, columns=["host", "CPU", "jobs", "computed cells"])
    return ResultTable("Where the cells were computed", frame, label_columns=2)

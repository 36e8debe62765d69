"""What went wrong in a run, and where and with what it was computed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from ...store.results.results import Results
from .. import status
from ..tables.table import MISSING, ResultTable
from .blocks import Folded, Heading, NamedTable, Paragraph, ReportBlock
from .source import Source

_MAX_FAILURES = 50


def incidents(source: Source) -> Iterator[ReportBlock]:
    """Show the failures with their tracebacks, the skipped data sets and the warnings."""
    dataset = source.dataset
    run = source.run
    blocks: list[ReportBlock] = []
    if "status" in dataset and not status.is_finished(dataset):
        blocks.append(NamedTable("status", status.counts(dataset)))
    if source.study:
        blocks += map(Paragraph, source.study.describe_faults())
    if run:
        for failure in run.incidents.failures()[:_MAX_FAILURES]:
            blocks.append(Folded(str(failure), [Paragraph(failure.traceback, "code")]))
        blocks += [Paragraph(f"Skipped {reason}") for reason in run.manifest.unread().values()]
        blocks += map(Paragraph, run.incidents.warnings())
    if blocks or run:  # only a run's records can tell that there were none
        yield Heading("Failures and warnings")
        yield from blocks or [Paragraph("None.")]


def provenance(source: Source) -> Iterator[ReportBlock]:
    """Show the hosts, the package versions and the study's definition."""
    if source.run:
        yield NamedTable("hosts", _hosts_table(source.run))
        sessions = source.run.manifest.sessions
        rows = [{"started": start.started, **start.versions} for start in sessions]
        starts = pd.DataFrame(rows).fillna(MISSING)  # a session has only its own methods' packages
        caption = "Each start of the run, with its package versions"
        yield NamedTable("versions", ResultTable(caption, starts, label_columns=1))
    if source.study:
        study = json.dumps(source.study.to_json(), ensure_ascii=False)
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
    return ResultTable("Where the run's cells were computed", frame, label_columns=2)

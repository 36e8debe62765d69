"""What went wrong in a run, and where and with what it was computed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from ...store.results import Results
from ..tables.table import Table
from .blocks import Block, Folded, Tabular, Text

_MOST_FAILURES = 50


def incidents(results: Results) -> Iterator[Block]:
    failures = results.incidents.failures()
    lines = [f"Skipped {why}" for why in results.manifest.unread().values()]
    lines += results.incidents.warnings()
    for each in failures[:_MOST_FAILURES]:
        yield Folded(str(each), [Text(each.traceback, "code")])
    yield from map(Text, lines if lines or failures else ["None."])


def provenance(results: Results) -> Iterator[Block]:
    cells: Counter[tuple[str, str]] = Counter()
    jobs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (host, cpu, job), count in results.origins.items():
        cells[host, cpu] += count
        jobs[host, cpu] += [job] if job else []
    rows = [(*place, ", ".join(jobs[place]) or "-", count) for place, count in cells.items()]
    frame = pd.DataFrame(rows, columns=["host", "CPU", "jobs", "computed cells"])
    yield Tabular("hosts", Table("Where the cells were computed", frame, labels=2))
    versions = pd.DataFrame(
        {"started": each.started, **each.versions} for each in results.manifest.sessions
    )
    caption = "Each start of the run, with its package versions"
    yield Tabular("versions", Table(caption, versions, labels=1))
    study = json.dumps(results.manifest.study.to_json(), ensure_ascii=False)
    yield Folded("The study, with data hashes", [Text(study)])

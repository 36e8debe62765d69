"""One self-contained HTML file of tables, figures, failures and provenance."""

import base64
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..figures import to_png
from ..labels import CHOSEN
from ..store.folder import RunFolder, with_source
from ..store.recorder import replace_file
from ..store.results import Results
from . import status
from .tables import Table, chosen_table, comparison_table, summary_table

# ("section" | "heading" | "text", text), ("table", Table), ("figure", caption, PNG in base64),
# or ("details", summary, Table or preformatted text).
Block = tuple[Any, ...]

_FIGURES = {
    "line": "Mean accuracy",
    "box": "Accuracy over the repetitions",
    "difference": "Paired differences from the first method",
    "components": "The first two principal components of the standardised features",
    "correlations": "Correlations between features",
}
_MAX_ROWS = 500


def write_page(path: Path, title: str, blocks: Iterable[Block]) -> Path:
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True)
    replace_file(path, page.render(title=title, blocks=list(blocks), max_rows=_MAX_ROWS).encode())
    return path


def write_report(folder: RunFolder) -> Path:
    title = f"fansbench: {folder.path.resolve().name}"
    return write_page(folder.path / "report.html", title, run_blocks(folder, {}))


def run_blocks(folder: RunFolder, titles: Mapping[str, str]) -> Iterator[Block]:
    """`titles` puts a prefix before the caption of the "table", or of a kind of figure."""
    results = folder.results()
    dataset = with_source(results.dataset(folder.sketches()), folder.path)
    yield "heading", "Results"
    if not (dataset["status"] == "ok").all():
        yield "table", status.counts(dataset)
    table = summary_table(dataset, "accuracy")
    yield "table", table._replace(caption=titles.get("table", "") + table.caption)
    for name in map(str, dataset.data_vars):
        if name not in ("accuracy", "status") and dataset[name].notnull().any():
            yield "details", name, summary_table(dataset, name)
    first, *others = dataset["classifier"].values
    for other in others:
        try:
            yield (
                "details",
                f"{other} minus {first}",
                comparison_table(dataset, other, first, "accuracy"),
            )
        except InputError as error:
            yield "text", f"{other} minus {first}: not tested. {error}"
    if CHOSEN in dataset.coords and CHOSEN not in dataset.dims:
        yield "details", "Chosen parameters", chosen_table(dataset.fans.chosen())
    yield "heading", "Figures"
    yield from _figures(dataset, titles)
    yield "heading", "Failures and warnings"
    failures, warnings = results.incidents.failures(), results.incidents.warnings()
    yield from (("details", str(each), each.traceback) for each in failures[:50])
    yield from (("text", line) for line in warnings)
    if not failures and not warnings:
        yield "text", "None."
    yield "heading", "Provenance"
    yield from _provenance(results)


def _figures(dataset: xr.Dataset, titles: Mapping[str, str]) -> Iterator[Block]:
    for kind, caption in _FIGURES.items():
        try:
            image = base64.b64encode(to_png(dataset.fans.plot(kind))).decode()
        except InputError as error:
            yield "text", f"{caption}: not drawn. {error}"
        else:
            yield "figure", titles.get(kind, "") + caption, image


def _provenance(results: Results) -> Iterator[Block]:
    cells: Counter[tuple[str, str]] = Counter()
    jobs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (host, cpu, job), count in results.origins.items():
        cells[host, cpu] += count
        jobs[host, cpu] += [job] if job else []
    rows = [(*place, ", ".join(jobs[place]) or "-", count) for place, count in cells.items()]
    frame = pd.DataFrame(rows, columns=["host", "CPU", "jobs", "computed cells"])
    yield "table", Table("Where the cells were computed", frame)
    versions = pd.DataFrame(
        {"started": each.started, **each.versions} for each in results.manifest.sessions
    )
    yield "table", Table("Each start of the run, with its package versions", versions)
    yield (
        "details",
        "The study, with data hashes",
        json.dumps(results.manifest.study.to_json(), indent=1, ensure_ascii=False),
    )

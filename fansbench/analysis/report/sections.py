"""The sections of a report, in their order."""

from collections.abc import Iterator, Mapping
from typing import Any

import xarray as xr

from ..caveats import describe_caveats
from ..measures import Measure
from ..stats.statistics import varying
from ..tables.scenarios import with_scenario_parameters
from ..tables.summaries import Style
from . import design, protocol, provenance
from .blocks import Folded, Heading, NamedTable, Paragraph, ReportBlock
from .means import Means
from .missing import what_is_missing
from .single import OneDataSet
from .source import Source
from .subject import Subject
from .suite import Suite


def report_blocks(
    source: Source,
    metric: str | None = None,
    style: Style | None = None,
    titles: Mapping[str, str] = {},
) -> Iterator[ReportBlock]:
    """Yield the whole report. Each figure is drawn only when its turn comes.

    `titles` holds prefixes for the captions of the main "table" and of the kinds of figure.
    """
    subject = Subject(source, metric, style or Style())
    is_suite = source.dataset.sizes.get("dataset", 1) > 1
    body = Suite(subject) if is_suite else OneDataSet(subject, titles)
    opening = [
        f"No method is called best, as it is not known whether a higher {subject.metric} is "
        "better. Say so with --higher-is-better or --lower-is-better."
    ]
    if subject.higher_is_better is not None:
        opening = list(body.opening())
    opening += [f"{text}." for text in describe_caveats(source.dataset, [subject.metric])]
    for sentence in [*opening, *what_is_missing(source)]:
        yield Paragraph(sentence, "answer")
    means = Means(subject, titles.get("table", ""))
    for block in body.sections(means):
        yield _with_scenario_parameters(block, source.dataset)
    if is_suite and subject.is_simulation and varying(source.dataset) != ["dataset"]:
        yield Heading("The whole design")
        yield design.whole_design(subject.dataset, Measure(subject.metric))
        yield from design.further_measures(subject)
    yield from design.budgets(subject)
    yield from provenance.incidents(source)
    yield Heading("Protocol")
    yield Paragraph(protocol.paragraph(subject, body.inference(means)), "copied")
    yield from provenance.provenance(source)


def _with_scenario_parameters(block: Any, dataset: xr.Dataset) -> Any:
    if isinstance(block, NamedTable):
        return block._replace(table=with_scenario_parameters(block.table, dataset))
    if isinstance(block, Folded):
        blocks = [_with_scenario_parameters(inner, dataset) for inner in block.blocks]
        return block._replace(blocks=blocks)
    return block

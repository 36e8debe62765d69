"""The sections of a report, in their order."""

from collections.abc import Iterator, Mapping

from ..tables.summaries import Style
from . import protocol, provenance
from .blocks import Heading, Paragraph, ReportBlock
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
    for sentence in [*opening, *what_is_missing(source)]:
        yield Paragraph(sentence, "answer")
    means = Means(subject, titles.get("table", ""))
    yield from body.sections(means)
    yield from provenance.incidents(source)
    yield Heading("Protocol")
    yield Paragraph(protocol.paragraph(subject, body.inference(means)), "copied")
    yield from provenance.provenance(source)

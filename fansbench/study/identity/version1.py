"""Lets a folder of format 1 be compared with a study, and refuses the cells that were wrong."""

import contextlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...classifiers.ensemble import meets_codes
from ...classifiers.estimators import LassoLogisticClassifier
from ...data.encoding import Input, as_read_by, encode
from ...data.table import Table
from ...errors import InputError
from ...evaluation.structure import column_choices
from ...scoring.metric import LABELS
from ...store.definition import RESULTS, DataEntry, Definition, DimensionEntry, Entry, Fingerprint
from ...store.holdings import Holdings
from ...store.merging import changed
from ...store.record import Record
from ..design import Design
from ..sources import FixedSource, FunctionSource
from .describing import draw_digest
from .fingerprint import PYTHON
from .version1_fingerprint import fingerprint

E = TypeVar("E", bound=Entry)


def first_input(design: Design, label: str, dataset: str) -> Input:
    """What every method got."""
    source = design.sources[dataset]
    frame = isinstance(source, FixedSource) and source.table.origin == "frame"
    return Input(
        "encoded", frame or bool(column_choices(design.methods[label].estimator)), revision=1
    )


def before_trials(design: Design, stored: Definition) -> Design:
    """Notes the methods' fingerprints, which count a memo that trying their input would fill."""
    noted = {
        label: replace(each, untried=fingerprint(each.estimator))
        for label, each in design.methods.items()
        if label in _unconverted(stored.methods)
    }
    return replace(design, methods=design.methods | noted)


def in_stored_terms(design: Design, new: Definition, stored: Definition) -> Definition:
    """`new`, with fingerprints of the first revision wherever `stored` has such."""

    def convert(
        entries: dict[str, E], old: dict[str, E], describe: Callable[[str], Fingerprint]
    ) -> dict[str, E]:
        return entries | {
            label: replace(entries[label], fingerprint=_comparable(describe(label), old[label]))
            for label in _unconverted(old) & entries.keys()
        }

    def dimension(name: str) -> DimensionEntry:
        values = dict(
            zip(map(str, design.grid[name].labels), design.grid[name].values, strict=True)
        )
        now, old = new.grid[name], stored.grid[name]
        return replace(
            now, objects=convert(now.objects, old.objects, lambda k: fingerprint(values[k]))
        )

    def method(label: str) -> Fingerprint:
        return design.methods[label].untried or fingerprint(design.methods[label].estimator)

    data = _unconverted(stored.data) & new.data.keys()
    return replace(
        new,
        grid={name: dimension(name) for name in design.grid},
        data=new.data | {k: _data(design, k, new.data[k], stored.data[k]) for k in data},
        methods=convert(new.methods, stored.methods, method),
        metrics=convert(
            new.metrics, stored.metrics, lambda k: fingerprint(design.metrics[k].given)
        ),
    )


def _unconverted(entries: dict[str, E]) -> set[str]:
    return {label for label, each in entries.items() if each.fingerprint_revision == 1}


def compiled_by_another_python(entry: Entry) -> bool:
    return bool(re.fullmatch(rf"\w+ \((?!{PYTHON}\)).*", str(entry.fingerprint.get("code"))))


def _comparable(described: Fingerprint, old: Entry) -> Fingerprint:
    unknowable = "code" in described and compiled_by_another_python(old)
    return described | ({"code": old.fingerprint["code"]} if unknowable else {})


def _data(design: Design, label: str, new: DataEntry, old: DataEntry) -> DataEntry:
    source = design.sources[label]
    if isinstance(source, FixedSource) and (table := _as_parsed(source.table)):
        return replace(new, fingerprint=new.fingerprint | {"sha256": table.digest()})
    if isinstance(source, FunctionSource) and not source.built_in:
        described = _comparable(fingerprint({"function": source.function}, containers=False), old)
        draws = {point.key: draw_digest(_as_parsed(table)) for point, table in design.tables(label)}
        return replace(new, fingerprint=described, draws=draws)
    return new


def _as_parsed(table: Table | None) -> Table | None:
    with contextlib.suppress(InputError):
        return table and as_read_by(table, revision=1)
    return None


def check_metrics(design: Design, stored: Definition, held: Holdings) -> None:
    """scikit-learn's functions got the second class's probability, but their own pos_label."""
    for name, metric in design.metrics.items():
        for dataset in held.metrics.get(name, set()) & design.sources.keys():
            unchecked = metric.revision == 1 and dataset not in stored.metrics[name].positive
            if (
                not (unchecked and metric.one_sided)
                or (classes := design.two_classes(dataset)) is None
            ):
                continue
            second, scored = classes.tolist()[1], metric.positive_class(classes, None)
            if metric.responses != (LABELS,):
                default = 1 if metric.function.__name__ == "average_precision_score" else second
                if (meant := metric.keywords.get("pos_label", default)) not in (second, None):
                    how = f"it wrongly scored class {meant!r} by the probability of {second!r}"
                    raise changed(stored, "metric", name, how)
            if scored != (now := metric.positive_class(classes, design.positive.get(dataset))):
                raise changed(
                    stored, "metric", name, f"its positive class was {scored!r} and is now {now!r}"
                )


def check_codes(design: Design, stored: Definition, records: Iterable[Record]) -> None:
    """FANS now draws far-off codes in, which changes the cells whose training rows have any."""
    suspects = {
        (label, dataset)
        for label, learner in design.methods.items()
        for dataset in design.sources
        if label in stored.methods and RESULTS in stored.methods[label].fingerprint
        if dataset not in stored.methods[label].inputs
        if type(learner.estimator) is not LassoLogisticClassifier
    }
    checked = set()
    for record in records if suspects else ():
        if (
            record.error
            or record.added
            or (record.method, record.dataset) not in suspects
            or not (setting := design.setting_at(record.at))
        ):
            continue
        if (key := (setting.data, record.at["repetition"])) not in checked:
            checked.add(key)
            draw = setting.data.checked_draw(design.seed, record.at["repetition"])
            table, train = as_read_by(draw.table, revision=1), draw.split.train
            if meets_codes(
                encode(table, train)[0][train], np.unique(table.y[train], return_inverse=True)[1]
            ):
                data = record.dataset or "the data"
                how = f"{data} has far-off codes such as -9999, which FANS used to mishandle"
                raise changed(stored, "method", record.method, how)

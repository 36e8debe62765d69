"""Lets a folder of format 1 be compared with a study, and refuses the cells that were wrong."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..classifiers.ensemble import meets_codes
from ..classifiers.estimators import LassoLogisticClassifier
from ..data.encoding import encode
from ..metrics.metric import LABELS, Metric
from ..store.definition import RESULTS, DataEntry, Definition, DimensionEntry, Entry, Fingerprint
from ..store.holdings import Holdings
from ..store.merging import changed
from ..store.record import Record
from ..study.design import Design
from ..study.sources import FunctionSource
from .fingerprint import PYTHON
from .version1_fingerprint import fingerprint

E = TypeVar("E", bound=Entry)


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
        return fingerprint(design.methods[label].estimator)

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
    if isinstance(source, FunctionSource) and not source.built_in:
        described = _comparable(fingerprint({"function": source.function}, containers=False), old)
        return replace(new, fingerprint=described)
    return new


def check_metrics(design: Design, stored: Definition, held: Holdings) -> None:
    """Refuse a metric that was about another class, where the folder does not name its class."""
    for name, metric in design.metrics.items():
        datasets = held.metrics.get(name, set()) & design.sources.keys() if metric.one_sided else ()
        for dataset in datasets:
            classes = design.two_classes(dataset)
            if classes is None or dataset in stored.metrics[name].positive:
                continue
            if how := _other_class(metric, classes, design.positive.get(dataset)):
                raise changed(stored, "metric", name, how)


def _other_class(metric: Metric, classes: NDArray[Any], positive: Any) -> str:
    """Functions got the second class's probability, and scikit-learn's kept their own pos_label."""
    scored = second = classes.tolist()[1]
    own_label = metric.keywords.get("pos_label")
    if metric.responses != (LABELS,):
        is_precision = getattr(metric.function, "__name__", "") == "average_precision_score"
        meant = metric.keywords.get("pos_label", 1 if is_precision else second)
        if meant not in (second, None):
            return f"it wrongly scored class {meant!r} by the probability of {second!r}"
    elif own_label is not None:
        return ""
    elif metric.takes_pos_label and 1 in classes.tolist():
        scored = 1
    now = metric.positive_class(classes, positive)
    return "" if scored == now else f"its positive class was {scored!r} and is now {now!r}"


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
            table, train = draw.table, draw.split.train
            if meets_codes(
                encode(table, train)[0][train], np.unique(table.y[train], return_inverse=True)[1]
            ):
                data = record.dataset or "the data"
                how = f"{data} has far-off codes such as -9999, which FANS used to mishandle"
                raise changed(stored, "method", record.method, how)

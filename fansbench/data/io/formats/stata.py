"""Reads Stata's .dta files. A column is categories if most of its values have labels."""

import io
from collections import Counter
from collections.abc import Mapping

from pandas.io.stata import StataReader

from ....labels import list_some
from ..raw import RawTable, ReadOptions
from .typed import from_typed_frame


def read(content: bytes, options: ReadOptions) -> RawTable:
    with StataReader(io.BytesIO(content), convert_categoricals=False) as reader:
        stored = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to tell which set of labels a column has.
        set_names = dict(zip(stored, reader._lbllist, strict=True))  # noqa: SLF001
    notes = []
    for name, set_name in set_names.items():
        if set_name not in label_sets:
            continue
        values = stored[name].dropna().unique().tolist()
        known = label_sets[set_name]
        labels = {value: known[value] for value in values if value in known}
        if len(labels) * 2 > len(values):
            stored[name] = stored[name].map(_distinct_labels(values, labels))
        elif labels:
            listed = list_some([f"{value:g} ({label})" for value, label in labels.items()])
            notes.append(f"{name!r} is numbers, its labelled values too: {listed}.")
    raw = from_typed_frame(stored.mask(stored.isin([""])))  # Stata's missing text
    raw.notes.extend(notes)
    return raw


def _distinct_labels(values: list[float], labels: Mapping[float, str]) -> dict[float, str]:
    """Name each value by its label, and by its number too where labels are alike."""
    names = {value: labels.get(value) or str(value) for value in values}
    counts = Counter(names.values())
    for value, name in names.items():
        if counts[name] > 1:
            names[value] = f"{name} ({value:.0f})"
    return names

"""Chooses, once for each method and data set of a design, what the method receives."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..data.encoding import FORMS
from ..data.table import Table
from ..evaluation.abilities import unlike_variants
from ..evaluation.inputs import Choice, choose_input, contents_of
from ..labels import list_some
from .design import Design
from .sources import FixedSource

Choices = dict[tuple[str, str], Choice]  # by method and data set


def choose_inputs(design: Design, methods: list[str], dataset: str) -> Choices:
    source = design.sources[dataset]
    drawn = not (source.built_in or isinstance(source, FixedSource))
    tables = _unlike_tables(design, dataset, drawn)
    choices = {}
    for label in methods:
        learner = design.methods[label]
        variants = [learner.configured(each) for each in unlike_variants(design.swept(label))]
        choices[label, dataset] = choose_input(learner.input, variants, tables, drawn)
    return choices


def _unlike_tables(design: Design, dataset: str, drawn: bool) -> list[Table]:
    """One for each mix of gaps, text and dates that the grid leads to."""
    unlike: dict[frozenset[str], Table] = {}
    for _, table in design.tables(dataset) if drawn else ():
        if table is not None:
            unlike.setdefault(frozenset(contents_of(table)), table)
    first = next(design.data_points(dataset))
    return list(unlike.values()) or [first.checked_draw(design.seed).table]


def with_inputs(design: Design) -> tuple[Design, Choices]:
    choices: Choices = {}
    for dataset in design.sources:
        choices |= choose_inputs(design, list(design.methods), dataset)
    return replace(design, inputs={key: each.input for key, each in choices.items()}), choices


def describe_inputs(design: Design, choices: Mapping[tuple[str, str], Choice]) -> Iterator[str]:
    """`design` may have other inputs than `choices`, since a folder keeps those it began with."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)  # data sets, by form and methods
    remarks = []
    for dataset, source in design.sources.items():
        forms = {label: design.inputs[label, dataset].form for label in design.methods}
        for form in (each for each in FORMS if each in forms.values()):
            takers = ", ".join(label for label in forms if forms[label] == form)
            alike[form, takers].append(name := dataset or source.name)
        for label, form in forms.items():
            chosen, obstacle = choices[label, dataset]
            if chosen.form != form:
                remarks.append(
                    f"  {label} keeps the input from {name} that it began with. --redo gives "
                    f"{chosen.form}."
                )
            elif obstacle:
                remarks.append(f"  {label} cannot take {name} raw. {obstacle}")
    for (form, takers), names in alike.items():
        yield f"Input from {list_some(names)} is {form} ({FORMS[form]}) for: {takers}"
    yield from remarks

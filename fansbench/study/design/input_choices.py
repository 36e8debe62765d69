"""Tells, before a run, which input each method gets from each data set."""

from collections import defaultdict
from collections.abc import Iterator

from ...data.encoding import FORMS
from ...errors import InputError
from ...labels import list_some
from ...methods.inputs.rule import InputChoice
from .design import Design


def first_choices(design: Design, dataset: str) -> dict[str, list[InputChoice]]:
    """Give the distinct choices for each method's settings, on the data set's first table."""
    table = next(design.data_points(dataset)).checked_draw(design.seed).table
    choices: dict[str, list[InputChoice]] = {label: [] for label in design.methods}
    for setting in design.first_settings[dataset]:
        try:
            choice = setting.input_rule.choose(table)
        except InputError as error:
            name = dataset or design.sources[dataset].name
            raise InputError(f"{setting.label} cannot take {name}. {error}") from error
        if choice not in choices[setting.label]:
            choices[setting.label].append(choice)
    return choices


def describe_inputs(design: Design) -> Iterator[str]:
    """Yield a line for each input and its methods, and then why users' methods get no raw data."""
    datasets: dict[tuple[str, str], list[str]] = defaultdict(list)  # by form and methods
    reasons = []
    for dataset, source in design.sources.items():
        methods_by_form: dict[str, list[str]] = {form: [] for form in FORMS}
        for label, choices in first_choices(design, dataset).items():
            for form in {choice.input.form for choice in choices}:
                methods_by_form[form].append(label)
            for choice in choices:
                if choice.reason and design.methods[label].is_users:
                    reasons.append(f"  {label} does not get the data raw. {choice.reason}")
        for form, labels in methods_by_form.items():
            if labels:
                datasets[form, ", ".join(labels)].append(dataset or source.name)
    for (form, methods), names in datasets.items():
        yield f'Input from {list_some(names)} for {methods}: {FORMS[form]} (input="{form}")'
    yield from dict.fromkeys(reasons)

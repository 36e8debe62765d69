"""Reruns one stored cell in this process, where a debugger works."""

from collections.abc import Callable, Mapping
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..labels import find_value
from ..store.folder import RunFolder
from ..store.merging import changed_methods, dimensions
from ..study.identity.definition import define, rebuild
from .progress import say
from .worker import compute


def prepare(folder: RunFolder, selection: Mapping[str, Any]) -> Callable[[], compute.Values]:
    """Finds the cell. The function that it gives lets the method's own errors through."""
    stored, chosen = dimensions(folder.definition), {"dataset": ""}
    for name in {"classifier", "dataset"} & set(stored):
        if name not in selection and len(stored[name]) > 1:
            raise InputError(f"To name one cell, also give: {name}.")
        wanted = selection.get(name, stored[name][0])
        chosen[name] = stored[name][find_value(name, wanted, stored[name])]
    study = rebuild(folder.definition, chosen["classifier"], chosen["dataset"])
    now, label = define(study), chosen["dataset"]
    if now["data"][label]["fingerprint"] != folder.definition["data"][label]["fingerprint"]:
        say("The data has changed since the run, so the cell may differ.")
    for change in changed_methods(folder.definition, now).values():
        say(f"The method has changed since the run: {change}.")
    reaching = study._coordinates()
    setting, repetition = study._locate(
        {name: value for name, value in selection.items() if name in reaching or name not in stored}
    )

    def replay() -> compute.Values:
        draw = setting.data.draw(study.seed, repetition)
        with threadpool_limits(1):
            if not setting.method.built_in:
                return compute.fit_alone(setting, draw, study._metrics)
            compute.warm_up()
            return compute.vote(
                compute.fit_pairs([setting], draw, slice(None)), draw, study._metrics
            )[0]

    return replay

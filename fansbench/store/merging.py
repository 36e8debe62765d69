"""Joins a study's definition with the one in a run folder, or says why they must not mix."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError

Definition = dict[str, Any]


def dimensions(definition: Definition) -> dict[str, list[Any]]:
    return {
        "classifier": list(definition["methods"]),
        **({} if "" in definition["data"] else {"dataset": list(definition["data"])}),
        **{name: dimension["labels"] for name, dimension in definition["grid"].items()},
        "repetition": list(range(definition["repetitions"])),
    }


def changed_methods(old: Definition, new: Definition) -> dict[str, str]:
    """What differs, for each method that is in both."""
    shared = [label for label in new["methods"] if label in old["methods"]]
    changes = {label: _difference(old["methods"][label], new["methods"][label]) for label in shared}
    return {label: change for label, change in changes.items() if change}


def merge(old: Definition, new: Definition, held: Mapping[str, set[str]]) -> Definition:
    """The union of both. Only the methods, data and metrics in `held` have cells to protect."""
    if differences := _differences(old, new, held):
        raise InputError(
            f"it holds results of another definition: {'; '.join(differences)}. "
            "Give another folder with --out."
        )
    for label, change in changed_methods(old, new).items():
        if label in held["methods"]:
            raise InputError(
                f"the method {label!r} has changed since its cells were computed: {change}. "
                f"Recompute it with --redo {label}, or give the new one another label."
            )
    return {
        **new,
        "repetitions": max(old["repetitions"], new["repetitions"]),
        "grid": {name: _joined(each, new["grid"][name]) for name, each in old["grid"].items()},
        **{part: old[part] | new[part] for part in ("methods", "metrics")},
        "data": old["data"]
        | {
            label: each | {"draws": old["data"][label]["draws"] | each["draws"]}
            if label in held["data"]
            else each
            for label, each in new["data"].items()
        },
    }


def _joined(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    labels = list(dict.fromkeys(old["labels"] + new["labels"]))
    if len(labels) > len(old["labels"]) and not any(isinstance(each, str) for each in labels):
        labels.sort()
    return {
        "labels": labels,
        "datasets": list(dict.fromkeys(old["datasets"] + new["datasets"])),
        "objects": old["objects"] | new["objects"],
    }


def _difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    before, now = ({**each["fingerprint"], "stratify": each.get("stratify")} for each in (old, new))
    for point in old.get("draws", {}).keys() & new.get("draws", {}).keys():
        if old["draws"][point] != new["draws"][point]:
            before["the first draw"], now["the first draw"] = (
                old["draws"][point],
                new["draws"][point],
            )
    return ", ".join(
        f"{key} was {before.get(key, 'unset')} and is now {now.get(key, 'unset')}"
        for key in before | now
        # As text, since 1 and 1.0 mean different things to many estimators.
        if repr(before.get(key, ...)) != repr(now.get(key, ...))
    )


def _differences(old: Definition, new: Definition, held: Mapping[str, set[str]]) -> list[str]:
    before, now = dimensions(old), dimensions(new)
    found = [f"the dimension {name!r} is new" for name in now if name not in before]
    found += [f"the dimension {name!r} is missing" for name in before if name not in now]
    if found:
        return found
    found = [
        f"{key} was {old[key]} and is now {new[key]}"
        for key in ("seed", "train_fraction")
        if old[key] != new[key]
    ]
    if found:  # another seed draws other data too, which would only confuse
        return found
    parts = [
        (kind, {label: each for label, each in old[part].items() if label in held[part]}, new[part])
        for kind, part in (("data", "data"), ("metric", "metrics"))
    ]
    for name, dimension in new["grid"].items():
        stored = old["grid"][name]
        parts.append((f"{name} value", stored["objects"], dimension["objects"]))
        if bool(stored["datasets"]) != bool(dimension["datasets"]):
            found.append(f"{name!r} went to the data in one run, and not in the other")
        spelt = {label: repr(label) for label in stored["labels"]}
        for label in dimension["labels"] if "__" in name else ():
            if spelt.get(label, repr(label)) != repr(label):
                found.append(f"the {name} value {label!r} was written {spelt[label]}")
    for kind, earlier, later in parts:
        for label in earlier.keys() & later.keys():
            if change := _difference(earlier[label], later[label]):
                found.append(f"the {kind}{f' {label!r}' if label else ''} differs ({change})")
    return found

"""Takes the paths out of a report's labels, since reports are passed on and published."""

from collections.abc import Sequence
from itertools import count

from ...store.private_paths import without_paths


def short_labels(labels: Sequence[str]) -> dict[str, str]:
    """Map each label with a path in it to the shortest form that still tells it from the others."""
    for n_names in count(1):
        short = {label: without_paths(label, n_names) for label in labels}
        is_whole = all(n_names > len(label) for label in labels)
        if len(set(short.values())) == len(short) or is_whole:
            break
    return {label: shortened for label, shortened in short.items() if shortened != label}

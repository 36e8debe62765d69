"""Says where searches mostly chose a value at an edge of their space."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ...labels import list_some


def describe_edges(edges: Mapping[frozenset[tuple[str, Any]], Mapping[str, str]]) -> list[str]:
    """Give a line for each edge that a method chose in most of its cells of some data set.

    `edges` has, for each cell of a search, the side of each parameter that lies at an edge.
    """
    by_search = defaultdict(list)
    for cell, sides in edges.items():
        at = dict(cell)
        search = at["classifier"]
        if "budget" in at:  # or the small budgets, which choose by chance, would hide an edge
            search = f"{search} at budget={at['budget']}"
        by_search[search, at.get("dataset", "")].append(sides)

    shares = defaultdict(list)
    for (search, dataset), cells in sorted(by_search.items()):
        counts = Counter(edge for sides in cells for edge in sides.items())
        for (parameter, side), count in sorted(counts.items()):
            if count > len(cells) / 2:
                where = f" of {dataset}" if dataset else ""
                shares[search, parameter, side].append(f"{count} of {len(cells)} cell(s){where}")
    return [
        f"{search} chose {parameter} at the {side} edge of its space in {list_some(places)}. "
        "A wider space may do better."
        for (search, parameter, side), places in shares.items()
    ]

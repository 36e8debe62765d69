"""The columns that a method gives to the lasso."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .densities import Densities, DensityOptions
from .kernels.arrays import Doubles

KINDS = ("ratio", "pair", "original")
RATIO, PAIR, ORIGINAL = range(3)
PAIRINGS = ("average", "spode", "triangle")


class Recipe(NamedTuple):
    """Which method to fit to a split. Without `density` it is PLR."""

    density: DensityOptions | None
    pairing: str | None
    original: bool  # whether the lasso gets the features themselves
    cv: int


class PreparedRows(NamedTuple):
    """Rows of data, with a feature in each row of the matrices."""

    original: Doubles  # for the lasso
    scaled: Doubles  # for the densities

    def take(self, mask: NDArray[np.bool_]) -> "PreparedRows":
        original = self.original.compress(mask, axis=1)
        scaled = self.scaled.compress(mask, axis=1)
        return PreparedRows(original, scaled)


class Block(NamedTuple):
    """Terms of one kind, with a row of `values` for each of `features`."""

    kind: int
    features: NDArray[np.intp]
    values: Doubles


class Terms:
    """The terms of some rows under one split's densities, each computed at most once."""

    def __init__(self, densities: Densities | None, rows: PreparedRows) -> None:
        self._densities = densities
        self._rows = rows
        self._ratios: Doubles | None = None
        self._pair_sums: tuple[Doubles, Doubles] | None = None

    def compute_ratios(self) -> None:
        if self._densities and self._ratios is None:
            self._ratios = self._densities.log_ratios(self._rows.scaled)

    def compute_pair_sums(self) -> None:
        if self._densities and len(self._densities.eligible) and self._pair_sums is None:
            self._pair_sums = self._densities.summed_pair_ratios(self._rows.scaled)

    def designs(self, recipe: Recipe) -> Iterator[list[Block]]:
        """Yield the blocks of each lasso fit. There is one fit, or one for each super-parent."""
        features = np.arange(len(self._rows.original))
        self.compute_ratios()
        ratios = [] if self._ratios is None else [Block(RATIO, features, self._ratios)]
        original = [Block(ORIGINAL, features, self._rows.original)] if recipe.original else []
        for pairs in self._pair_blocks(recipe.pairing):
            yield ratios + pairs + original

    def _pair_blocks(self, pairing: str | None) -> Iterator[list[Block]]:
        if not pairing or not self._densities or not len(self._densities.eligible):
            yield []
            return
        eligible = self._densities.eligible
        if pairing == "spode":
            for parent in range(len(eligible)):
                values = self._densities.pair_ratios_with(parent, self._rows.scaled)
                yield [Block(PAIR, np.delete(eligible, parent), values)]
        else:
            self.compute_pair_sums()
            assert self._pair_sums is not None
            earlier, later = self._pair_sums
            if pairing == "triangle":
                yield [Block(PAIR, eligible[:-1], later[:-1])]
            else:
                yield [Block(PAIR, eligible, (earlier + later) / (len(eligible) - 1))]


def stack(blocks: list[Block]) -> Doubles:
    return np.ascontiguousarray(np.concatenate([block.values for block in blocks]))

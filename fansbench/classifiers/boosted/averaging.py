"""Prunes the members of a class pair, and averages them into its model."""

import numpy as np

from ..kernels.arrays import Bins, Doubles, Floats, Indices
from ..kernels.simd import LANES
from .bins import BinLayout, Binning
from .errors import standard_errors
from .members import Members
from .model import PairModel, Triple
from .pruning import prune
from .training import Boosted, Booster


def average_members(
    booster: Booster, boosted: Boosted, features: Indices, shares: Doubles
) -> PairModel:
    """Make the model. `shares` has the rows' weight by feature and code."""
    layout = booster.layout
    members = Members(booster, boosted)
    # Constrained surfaces are purified after pruning, since their parts need not be monotonic.
    members.purify(~members.is_constrained)
    members.centre()
    errors = standard_errors(booster, members).astype(np.float32)
    prune(booster, members)
    members.purify(members.is_constrained)
    members.centre()

    means = np.einsum("cm->c", members.values) / LANES  # many times faster than mean
    sizes = np.add.reduceat(members.shares * np.abs(means), members.starts[:-1])
    surface_terms = np.flatnonzero(members.is_surface & (sizes > 0))
    surface_terms = surface_terms[np.argsort(members.terms[surface_terms])]
    triple_terms = np.flatnonzero(members.is_triple & (sizes > 0))

    def table_of(term: np.intp) -> Floats:
        cells = slice(members.starts[term], members.starts[term + 1])
        return np.reshape(means[cells], members.shapes[term])

    n_bins = layout.surfaces.sizes.max()
    surfaces = np.zeros((len(surface_terms), n_bins + 1, n_bins + 1), np.float32)
    for surface, term in zip(surfaces, surface_terms, strict=True):
        n_rows, n_columns = members.shapes[term]
        surface[:n_rows, :n_columns] = table_of(term)
    first_triple = len(features) + len(boosted.pairs)
    triples = [
        _make_triple(layout, boosted.triples[members.terms[term] - first_triple], table_of(term))
        for term in triple_terms
    ]
    return PairModel(
        intercept=members.intercept,
        features=features,
        curves=np.where(layout.is_known, means[members.cell_of_code], 0),
        errors=np.where(layout.is_known, errors[members.cell_of_code], 0),
        shares=shares.astype(np.float32),
        bins=np.where(layout.is_known, layout.surfaces.of_code, n_bins).astype(np.uint16),
        pairs=members.term_axes[surface_terms] - len(features),
        surfaces=surfaces,
        sizes=sizes[np.r_[: len(features), surface_terms, triple_terms]],
        triples=tuple(triples),
    )


def _make_triple(layout: BinLayout, features: Indices, table: Floats) -> Triple:
    def bins_of(binning: Binning, j: int) -> Bins:
        bins = np.where(layout.is_known[j], binning.of_code[j], binning.sizes[j])
        return np.asarray(bins, np.uint16)

    binnings = [layout.coarse, layout.coarse, layout.surfaces]
    bins = np.array([bins_of(*each) for each in zip(binnings, features, strict=True)])
    cube = table.reshape(*layout.coarse.sizes[features[:2]], -1)
    return Triple(features, bins, np.pad(cube, (0, 1)))

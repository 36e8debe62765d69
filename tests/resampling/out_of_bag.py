"""A scheme that the package lacks, as a maintainer would add it: train on a bootstrap sample."""

import numpy as np

from fansbench.resampling.schemes.base import Scheme, t_test


class BootstrapSplit:
    def __init__(self, n_splits=4, random_state=None):
        self.n_splits = n_splits
        self.random_state = random_state

    def split(self, X, y, groups=None):
        rng = np.random.default_rng(self.random_state)
        for _ in range(self.n_splits):
            train = rng.integers(len(y), size=len(y))
            yield train, np.setdiff1d(np.arange(len(y)), train)


class OutOfBag(Scheme):
    name = "out-of-bag"
    test_names = ("out-of-bag t",)

    def recognises(self, pattern):
        return isinstance(pattern.splitter, BootstrapSplit)

    def test(self, differences):
        return t_test("out-of-bag t", differences.by_split, overlap=1)

    def caution(self, comparisons, test_share):
        return "Bootstrap samples repeat rows"

    def describe(self, options):
        return "the out-of-bag bootstrap"

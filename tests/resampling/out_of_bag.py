"""A scheme that the package lacks, as a maintainer would add it: train on a bootstrap sample."""

from typing import ClassVar

import numpy as np

from fansbench.resampling.schemes.base import Scheme
from fansbench.resampling.t_tests import t_test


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
    cautions: ClassVar = {"out-of-bag t": "Bootstrap samples repeat rows"}

    def recognises(self, pattern):
        return isinstance(pattern.splitter, BootstrapSplit)

    def test(self, scores):
        test = t_test("out-of-bag t", scores.by_split)
        return test._replace(se=test.se * np.sqrt(1 + test.n))

    def describe(self, options):
        return "the out-of-bag bootstrap"

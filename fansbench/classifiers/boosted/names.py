"""Names the features and terms of a model, and tells their kinds."""

from itertools import permutations

from .coding import Coding
from .derived import Ratio

Features = tuple[int, ...]  # those of one term, by their numbers in the coding


class Names:
    """The names that go with a coding, whose columns are called `columns`."""

    def __init__(self, columns: list[str], coding: Coding) -> None:
        self.columns = columns
        self._coding = coding

    def kind(self, features: Features) -> str:
        n_columns = sum(len(self._coding.columns_of(j)) for j in features)
        if n_columns == 1:
            return "curve"
        if n_columns == 3:
            return "triple"
        if len(features) == 2:
            return "surface"
        derived = self._coding.derived[features[0] - len(self.columns)]
        return "ratio" if isinstance(derived, Ratio) else "combination"

    def of_feature(self, feature: int) -> str:
        sign = " / " if self.kind((feature,)) == "ratio" else " & "
        return sign.join(self.columns[j] for j in self._coding.columns_of(feature))

    def of_term(self, features: Features) -> str:
        if len(features) == 1:
            return self.of_feature(features[0])
        return " × ".join(map(self._as_factor, features))

    def spellings(self, features: Features) -> list[str]:
        """Name a term with its features in each order. Only a ratio's order has a meaning."""
        if self.kind(features) == "combination":
            columns = [self.columns[j] for j in self._coding.columns_of(features[0])]
            return [" & ".join(order) for order in permutations(columns)]
        return [self.of_term(order) for order in permutations(features)]

    def _as_factor(self, feature: int) -> str:
        if feature < len(self.columns):
            return self.columns[feature]
        return f"({self.of_feature(feature)})"

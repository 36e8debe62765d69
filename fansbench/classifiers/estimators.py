"""The built-in methods as scikit-learn classifiers. docs/method.md defines them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from ..errors import whole_number
from .base import PairwiseLasso, feature_names
from .terms import PAIRINGS, Recipe
from .validation import density_options, one_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LassoLogisticClassifier(PairwiseLasso):
    """PLR: lasso logistic regression with glmnet's conventions, One-vs-One for several classes.

    Parameters
    ----------
    cv : folds of the cross-validation that chooses the penalty.
    n_jobs : threads for the class pairs. It does not change the result.
    random_state : seeds the folds.
    """

    def __init__(self, cv: int = 5, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _method(self) -> tuple[Recipe, int]:
        return Recipe(None, None, True, whole_number("cv", self.cv, 2)), 1


class FANSClassifier(PairwiseLasso):
    """FANS: lasso logistic regression on each feature's log ratio of kernel densities.

    Parameters
    ----------
    n_splits : L, the number of random halvings whose probabilities are averaged.
    include_original : also give the lasso the features themselves, which makes FANS2.
    density_floor : the least density of a standardised feature.
    bandwidth : multiplies the rule-of-thumb bandwidths.
    cv : folds of the cross-validation that chooses the penalty.
    algorithm : "exact", "binned", or "auto", which bins from 5,000 rows in a class pair.
    n_jobs : threads for the class pairs and splits. It does not change the result.
    random_state : seeds the halves and the folds.
    """

    def __init__(
        self,
        n_splits: int = 7,
        *,
        include_original: bool = False,
        density_floor: float = 0.01,
        bandwidth: float = 1.0,
        cv: int = 5,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_splits = n_splits
        self.include_original = include_original
        self.density_floor = density_floor
        self.bandwidth = bandwidth
        self.cv = cv
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _method(self) -> tuple[Recipe, int]:
        original = bool(one_of("include_original", self.include_original, (False, True)))
        recipe = Recipe(density_options(self), None, original, whole_number("cv", self.cv, 2))
        return recipe, whole_number("n_splits (L)", self.n_splits, 1)

    def plot_log_ratios(
        self, features: Sequence[str] | None = None, *, pair: tuple[Any, Any] | None = None
    ) -> "Figure":
        """Draw each split's log density ratio against the feature's value.

        By default, for the first pair of classes and its six most often selected features.
        """
        from .curves import plot_log_ratios

        check_is_fitted(self, "classes_")
        models = {frozenset(model.classes): model for model in self._pairs}
        if pair is not None and frozenset(pair) not in models:
            raise ValueError(f"pair must be two of {self.classes_.tolist()}, not {pair!r}.")
        model = self._pairs[0] if pair is None else models[frozenset(pair)]
        names = feature_names(self)
        if features is None:
            terms = self.selected_terms()
            selected = terms.feature[[each == model.classes for each in terms.pair]]
            varying = [names[j] for j in model.preparation.features]
            features = list(dict.fromkeys(selected if len(selected) else varying))[:6]
        return plot_log_ratios(model, names, [features] if isinstance(features, str) else features)


class AODEFANSClassifier(FANSClassifier):
    """AODE-FANS: FANS with further terms from the densities of pairs of features.

    Parameters
    ----------
    pairing : how the pairs enter. "average" gives each feature the mean over its pairs;
        "triangle" the sum over its pairs with later features; "spode" fits a lasso for each
        super-parent feature, and so costs as many times more as there are features.

    The others are those of `FANSClassifier`; `include_original` makes AODE-FANS2.
    """

    def __init__(
        self,
        n_splits: int = 7,
        *,
        include_original: bool = False,
        pairing: str = "average",
        density_floor: float = 0.01,
        bandwidth: float = 1.0,
        cv: int = 5,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_splits,
            include_original=include_original,
            density_floor=density_floor,
            bandwidth=bandwidth,
            cv=cv,
            algorithm=algorithm,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.pairing = pairing

    def _method(self) -> tuple[Recipe, int]:
        recipe, splits = super()._method()
        return recipe._replace(pairing=one_of("pairing", self.pairing, PAIRINGS)), splits

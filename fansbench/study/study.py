"""The Study: what the user writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..labels import PAPER_METHODS, list_some
from .design.design import Design
from .design.validation import make_design
from .imports import Importer


class _CellItems(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    estimator: Any


class Cell(_CellItems):
    """One cell's rows and estimator. `groups` is no item of the tuple, as few cells have any."""

    groups: Any = None


class Study:
    """A grid of methods, parameter values and repetitions.

    Each repetition draws the data, splits it, and gives every method the same rows. A study is
    checked when it is made, and computed by `run`.

    Parameters
    ----------
    data : str, path, DataFile, tuple, Data, callable, list or dict
        A built-in name, a file, ``(X, y)``, a `Data`, or a function ``f(rng, **parameters)`` that
        returns one of the last two. A dict of these adds the dimension ``dataset``, and so does a
        suite: a folder, a glob or a list of files, or ``"openml:cc18"``. ``"openml:31"`` counts as
        a file. One of a suite that cannot be read is skipped, with a warning.
    methods : list or dict, default: the paper's five
        Built-in names, scikit-learn classifiers or `Method` objects; in a dict, by their labels.
    grid : dict, optional
        The values of each further dimension. A bare name goes to the data if that takes it, and
        else to the built-in methods. ``"label__parameter"`` goes to one method. ``"budget"`` is the
        number of candidates of every ``-tuned`` method. Named scenarios tie values together:
        ``"scenario": {"small": {"n": 50, "p": 10}, "wide": {"p": 500}}``.
    repetitions : int, optional
        How many times the data is drawn and split: by default 100, or 1 with `cv` or a fixed test
        set.
    train_fraction : float, default=0.75
        The share of rows, or of groups, that a random hold-out trains on.
    seed : int, default=0
        With the repetition and the data's parameters, it decides all that is random.
    stratify : bool, optional
        Whether each split keeps the class shares. By default all do, but for hold-outs of
        built-in data.
    metrics : list or dict, optional
        Scores besides accuracy, balanced accuracy and log loss: scikit-learn's scorer names,
        scorers and metric functions, or your own ``f(y_true, y_pred)`` or
        ``f(estimator, X_test, y_test[, truth])``; in a dict, by their names.
    positive : class label or dict, optional
        The class that two-class metrics such as F1 are about; in a dict, by data set. By default
        the second in sorted order. A metric's own ``pos_label`` wins.
    cv : int, splitter or dict, optional
        Cross-validation in place of the hold-out, which adds the dimension ``fold``: a number of
        stratified folds, shuffled anew in each repetition, or any scikit-learn splitter; in a
        dict, by data set.
    primary : str or metric, optional
        The metric that tables and reports put first, that the ``-tuned`` methods tune for, and
        that `until_se` watches. It is added to `metrics` if it is not there. By default it is the
        first of `metrics` that is not of the fitted model. Failing that, it is "roc_auc" where one
        class has over 80% of the rows (in most data sets), and else "accuracy".

    Attributes
    ----------
    repetitions, train_fraction, seed, stratify
        Read-only. To change one, make a new study.

    Raises
    ------
    InputError
        If the study cannot work. The message names the cause.

    Examples
    --------
    >>> from fansbench import Study
    >>> Study("binary", methods=["FANS", "forest"], grid={"rho": [0, 0.5]}, repetitions=10)
    <Study of binary (classifier: 2, rho: 2, repetition: 10)>
    """

    def __init__(
        self,
        data: Any,
        *,
        methods: Sequence[Any] | Mapping[str, Any] = PAPER_METHODS,
        grid: Mapping[str, Any] | None = None,
        repetitions: int | None = None,
        train_fraction: float = 0.75,
        seed: int = 0,
        stratify: bool | None = None,
        metrics: Sequence[Any] | Mapping[str, Any] = (),
        positive: Any = None,
        cv: Any = None,
        primary: Any = None,
    ) -> None:
        self._design = make_design(
            Importer(Path.cwd()),
            (),
            data,
            methods=methods,
            grid=grid,
            repetitions=repetitions,
            train_fraction=train_fraction,
            seed=seed,
            stratify=stratify,
            metrics=metrics,
            positive=positive,
            cv=cv,
            primary=primary,
        )

    @property
    def repetitions(self) -> int:
        return self._design.repetitions

    @property
    def train_fraction(self) -> float:
        return self._design.train_fraction

    @property
    def seed(self) -> int:
        return self._design.seed

    @property
    def stratify(self) -> bool | None:
        return self._design.stratify

    def __repr__(self) -> str:
        names = [source.name for source in self._design.sources.values()]
        sizes = [f"{name}: {len(labels)}" for name, labels in self._design.dimensions.items()]
        return f"<Study of {list_some(names)} ({', '.join(sizes)})>"

    def cell(self, **coordinates: Any) -> Cell:
        """Give one cell's rows and its seeded, unfitted estimator, to fit by hand.

        Parameters
        ----------
        **coordinates
            A value of each dimension that reaches the cell and has more than one. Values of a
            scenario's parameters may stand for its name, if no other scenario has them.

        Returns
        -------
        Cell
            A named tuple of ``X_train, y_train, X_test, y_test, estimator``, as a run gives them
            to the method. If the method gets the training rows' groups too, they are in the
            attribute ``groups``.

        Examples
        --------
        >>> from fansbench import Study
        >>> study = Study("binary", methods=["knn", "FANS"], grid={"L": [1, 3]})
        >>> cell = study.cell(classifier="FANS", L=3, repetition=0)
        >>> cell.X_train.shape, cell.estimator.n_splits
        ((450, 100), 3)
        """
        setting, repetition, fold = self._design.locate(coordinates)
        draw = setting.data.draw(self.seed, repetition, fold)
        estimator, sample = setting.prepare(draw)
        cell = Cell(sample.X_train, sample.y_train, sample.X_test, sample.y_test, estimator)
        cell.groups = sample.groups
        return cell


def design_of(study: Study) -> Design:
    return study._design  # noqa: SLF001

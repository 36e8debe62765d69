"""Trains one method of a study on all rows, as one more cell that tests nothing."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.encoding import Sample, dense_if_needed, learn_encoding
from ..data.new_rows.describing import schema_of
from ..data.splits import Splits
from ..errors import InputError, unknown
from ..labels import FOLD, find_value, list_some, with_scenario_named
from ..methods.preparation import groups
from ..methods.preparation.inner_folds import parts_without_groups
from ..methods.structure import components
from ..randomness import seeded_globally
from ..store.folder import RunFolder
from ..study.design.design import Design
from ..study.design.settings import Draw, Setting
from ..study.final_model import FinalModel
from ..study.imports import Importer
from ..study.learners.tuning import TuningScorer
from ..study.study import Study, design_of
from .replay import stored_design

# These say how rows are split, and so nothing about a model of all rows.
_OF_SPLITS = (FOLD, "train_fraction")


def fit(
    study: Study | str | os.PathLike[str], /, classifier: str | None = None, **point: Any
) -> FinalModel:
    """Train one method of a study on all rows, with the input, tuning and seed of its cells.

    The rows of a fixed test set stay out. A data function gives its table of repetition 0.

    Parameters
    ----------
    study : Study or path
        A study, which need not have been run, or a run folder. The code that a folder names is
        run, so give only one that you trust.
    classifier : str, optional
        The method's label, if the study has several.
    **point
        The ``dataset``, and a value of each dimension of the grid that reaches the method and has
        more than one. ``repetition`` chooses the seed and the drawn table, and is 0 by default.

    Returns
    -------
    estimator
        A fitted classifier, whose ``predict``, ``predict_proba`` and ``decision_function`` take
        rows as the study was given them. ``estimator_`` is the fitted method, and ``prepare(X)``
        gives rows as that takes them. It pickles.

    Examples
    --------
    >>> from pathlib import Path
    >>> import fansbench
    >>> _ = Path("pets.csv").write_text("kg;kind\\n" + "4,5;cat\\n20,5;dog\\n" * 9)
    >>> study = fansbench.Study("pets.csv", methods=["knn", "logistic"])
    >>> fansbench.fit(study, classifier="knn").predict({"kg": "19,5"}).tolist()
    ['dog']
    """
    if classifier is not None:
        point["classifier"] = classifier
    if isinstance(study, Study):
        return fit_design(design_of(study), point)
    if not isinstance(study, str | os.PathLike) or not Path(study).expanduser().is_dir():
        raise InputError(f"fit takes a Study or the path of a run folder, not {study!r:.60}.")
    return fit_design(*design_in_folder(RunFolder(Path(study).expanduser()), point))


def design_in_folder(folder: RunFolder, point: Mapping[str, Any]) -> tuple[Design, dict[str, Any]]:
    """Rebuild the method and the data at a point of a stored study. Give the point for them too."""
    for name in ("classifier", "dataset"):
        labels = folder.manifest.definition.dimensions.get(name, [])
        if name not in point and len(labels) > 1:
            raise _several_to_choose_from(name, labels)
    return stored_design(folder, point)


def fit_design(design: Design, point: Mapping[str, Any]) -> FinalModel:
    """Train the method at a point of a design's grid, whose values may be typed as text."""
    setting, repetition = _find_setting(design, point)
    with Importer(design.folder, rereads=design.file is not None).searching():
        draw = setting.data.checked_draw(design.seed, repetition)
        table = draw.table
        rows = np.arange(table.test_from or len(table.y))
        # A split needs a test row, which is never looked at.
        draw = replace(draw, splits=Splits(draw.splits.scheme, len(table.y), [(rows, rows[:1])]))
        if table.groups is not None:
            for part in parts_without_groups(setting.label, setting.template):
                message = f"The folds of the {part} cannot keep groups apart."
                warnings.warn(message, stacklevel=3)
        estimator, sample = setting.prepare(draw)
        model = _without_estimator(setting, draw, sample)  # first, as a fit may write to its rows
        with seeded_globally(draw.random_state):
            model.estimator_ = groups.fit(estimator, sample.X_train, sample.y_train, sample.groups)
    _drop_tuning_scorers(estimator)
    model.classes_ = np.asarray(getattr(estimator, "classes_", np.unique(sample.y_train)))
    return model


def _drop_tuning_scorers(estimator: Any) -> None:
    """Leave a fitted search just its metric's name, or our metrics would be a stored format too."""
    for part in components(estimator):
        if isinstance(getattr(part, "scoring", None), TuningScorer):
            part.scoring = part.scoring.name
            del part.scorer_


def _find_setting(design: Design, point: Mapping[str, Any]) -> tuple[Setting, int]:
    """Find the one setting at a point, and the repetition."""
    axes = {name: labels for name, labels in design.dimensions.items() if name not in _OF_SPLITS}
    at = {"repetition": 0}
    for name, value in with_scenario_named(point, design.scenario_values).items():
        if name not in axes:
            raise unknown("dimension", name, axes)
        at[name] = axes[name][find_value(name, value, axes[name])]
    settings = [setting for setting in design.settings if setting.covers(at)]
    for name, labels in axes.items():
        if len({setting.place.get(name) for setting in settings}) > 1:
            raise _several_to_choose_from(name, labels)
    return settings[0], at["repetition"]


def _several_to_choose_from(name: str, labels: list[Any]) -> InputError:
    flag = "--method " if name == "classifier" else f"--sel {name}="
    return InputError(
        f"One model needs one {name}, and the study has: {list_some(labels)}. Choose it, as in "
        f"{name}={labels[0]!r} ({flag}{labels[0]})."
    )


def _without_estimator(setting: Setting, draw: Draw, sample: Sample) -> FinalModel:
    """Make a model that prepares further rows as the sample's were."""
    rule = setting.input_rule
    train = draw.split.train
    input = rule.choose(draw.table).input
    table = dense_if_needed(draw.table, input)
    encoding = learn_encoding(table, train, input, rule.columns_to_fill(table, input))

    model = FinalModel()
    model.schema_ = schema_of(draw.table, train)
    model.input_ = input._asdict()
    model.encoding_ = encoding._asdict()
    model.kernel_columns_ = table.ids_of(train) if rule.is_pairwise else None
    model.takes_pandas_ = isinstance(sample.X_train, pd.DataFrame)
    model.categories_ = {}
    if model.takes_pandas_:
        for j, dtype in enumerate(sample.X_train.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                model.categories_[j] = (dtype.categories.tolist(), bool(dtype.ordered))
    return model

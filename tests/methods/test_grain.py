"""However a unit's parts are cut into tasks, its records are the same."""

import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import Centroids, blobs

from fansbench import Study
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.worker.computer import CellComputer
from fansbench.study.study import design_of

SCRIBBLING = make_pipeline(StandardScaler(copy=False), LogisticRegression())
METHODS = {
    "fans": "AODE-FANS2",
    "boosted": "BoostedFANS",
    "pairs": OneVsOneClassifier(ExtraTreesClassifier(3)),
    "scribbling pairs": OneVsOneClassifier(SCRIBBLING),
    "search": RandomizedSearchCV(Centroids(), {"noise": [0, 1, 2, 3]}, n_iter=3, cv=2),
    "scribbling search": RandomizedSearchCV(
        SCRIBBLING, {"logisticregression__C": [0.01, 1, 100]}, n_iter=3, cv=2
    ),
}


@pytest.mark.parametrize("name", METHODS)
def test_results_do_not_depend_on_the_grain(name):
    metrics = {"again": lambda model, X, y: model.score(X, y)}
    grid = {"classes": [4], "shift": [3.0]}
    study = Study(blobs, methods={name: METHODS[name]}, grid=grid, metrics=metrics)
    cells, unit = CellComputer(design_of(study)), Unit((0,), 0, keep=True)

    def outcome(tasks):
        cuts = [cells.run_parts(unit, slice(i, None, tasks)) for i in range(tasks)]
        parts = {index: part for each in cuts for index, part in each.items()}
        assert len(parts) == (6 if tasks else 0)
        (record,) = cells.records(unit, parts)
        return record.prediction_bytes, record.chosen, record.values["again"]

    assert outcome(0) == outcome(2) == outcome(6)

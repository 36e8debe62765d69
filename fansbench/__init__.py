"""Benchmark classifiers in parallel on Dask, with FANS, AODE-FANS and BoostedFANS built in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, RunError
from .registration import register_accessor as _register_accessor

__version__ = "0.1.0"
_register_accessor()

if TYPE_CHECKING:
    from .analysis.kept_cells import load_predictions
    from .analysis.report.writing import report
    from .classifiers.boosted.estimator import BoostedFANSClassifier
    from .classifiers.estimators import AODEFANSClassifier, FANSClassifier, LassoLogisticClassifier
    from .classifiers.transformer import DensityRatioTransformer
    from .data.io.files import DataFile
    from .data.user_data import Data
    from .execution.fitting import fit
    from .execution.merging.merge import merge
    from .execution.running.runner import run
    from .execution.score import score
    from .store.folder import load
    from .study.learners.learner import Method
    from .study.study import Study

__all__ = [
    "AODEFANSClassifier",
    "BoostedFANSClassifier",
    "Data",
    "DataFile",
    "DensityRatioTransformer",
    "FANSClassifier",
    "InputError",
    "LassoLogisticClassifier",
    "Method",
    "RunError",
    "Study",
    "fit",
    "load",
    "load_predictions",
    "merge",
    "report",
    "run",
    "score",
]

# Imported on first use: numba, scikit-learn and Dask take seconds to load.
_MODULES = {
    "AODEFANSClassifier": "classifiers.estimators",
    "BoostedFANSClassifier": "classifiers.boosted.estimator",
    "Data": "data.user_data",
    "DataFile": "data.io.files",
    "DensityRatioTransformer": "classifiers.transformer",
    "FANSClassifier": "classifiers.estimators",
    "LassoLogisticClassifier": "classifiers.estimators",
    "Method": "study.learners.learner",
    "Study": "study.study",
    "fit": "execution.fitting",
    "load": "store.folder",
    "load_predictions": "analysis.kept_cells",
    "merge": "execution.merging.merge",
    "report": "analysis.report.writing",
    "run": "execution.running.runner",
    "score": "execution.score",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Limits what `replay` builds from the import paths in a run folder, which anyone may edit."""

import inspect
import sys
from typing import Any

from ...errors import InputError
from ...metrics.lookup import sklearn_metric
from ..imports import Importer, is_users_file
from ..learners.learner import Method


class GuardedImporter(Importer):
    """An importer of only estimators, splitters, scikit-learn's metrics and the study's code."""

    def resolve(self, path: Any) -> Any:
        module, _, name = str(path).replace(".py:", ":").partition(":")
        # Importing one of these may already start a program.
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        is_shadowed = self.has_module(module) and is_users_file(module, str(self.folder / module))
        if "__main__" in module.split(".") or (is_standard and not is_shadowed):
            raise self._refusal(path)
        found = super().resolve(path)
        if not name:
            module, _, name = module.rpartition(".")
        is_allowed = (
            isinstance(found, Method)
            or (hasattr(found, "fit") and hasattr(found, "get_params"))  # an estimator
            or (hasattr(found, "split") and hasattr(found, "get_n_splits"))  # a splitter
            or found is sklearn_metric(path)
            or self._is_defined_by_study(found, module, name)
        )
        if found is None or not is_allowed:
            raise self._refusal(path)
        return found

    def _is_defined_by_study(self, found: Any, module: str, name: str) -> bool:
        """Tell what the study's files define from what they merely import."""
        if inspect.isroutine(found) or inspect.isclass(found):
            return self.is_study_module(getattr(found, "__module__", None))
        return name.isidentifier() and self.is_study_module(module)

    def _refusal(self, path: Any) -> InputError:
        return InputError(
            f"The run folder names {path!r}, which is neither an estimator nor defined in the "
            f"study's own files, in {self.folder}. Replay it from Python with study.cell(...)."
        )

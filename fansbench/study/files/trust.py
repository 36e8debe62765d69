"""Limits what `replay` builds from the import paths in a run folder, which anyone may edit."""

import inspect
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...metrics.lookup import sklearn_metric
from ..imports import Importer, is_users_file
from ..learners.learner import Method
from ..packages import further_packages

# What they define only computes with its arguments.
_HARMLESS_MODULES = ("sklearn.compose.", "sklearn.feature_selection.", "fansbench.data.simulations")


def may_be_named(found: Any, path: str, packages: Collection[str]) -> bool:
    """Tell whether a run folder that records some packages may name an installed object."""
    module = str(getattr(found, "__module__", ""))
    return (
        isinstance(found, Method | np.ufunc)
        or (hasattr(found, "fit") and hasattr(found, "get_params"))  # an estimator
        or (hasattr(found, "split") and hasattr(found, "get_n_splits"))  # a splitter
        or found is sklearn_metric(path)
        or module.startswith(_HARMLESS_MODULES)
        or bool(packages and set(further_packages([module])) & set(packages))
    )


class GuardedImporter(Importer):
    """An importer of only the study's own code, and of what `may_be_named`."""

    def __init__(self, folder: Path, packages: Collection[str]) -> None:
        super().__init__(folder)
        self._packages = packages

    def import_here(self, path: Any) -> Any:
        module, _, name = str(path).replace(".py:", ":").partition(":")
        # Importing one of these may already start a program.
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        is_shadowed = self.has_module(module) and is_users_file(module, str(self.folder / module))
        if "__main__" in module.split(".") or (is_standard and not is_shadowed):
            raise self._refusal(path)
        found = super().import_here(path)
        if not name:
            module, _, name = module.rpartition(".")
        is_own = self._is_defined_by_study(found, module, name)
        if found is None or not (is_own or may_be_named(found, path, self._packages)):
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

"""The command `fit`."""

import sys
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import InputError, RunError, describe_error
from ..execution.fitting import design_in_folder, fit_design
from ..labels import describe_point, list_some
from ..methods.searches import chosen_parameters
from ..store.folder import MANIFEST, RunFolder
from ..store.writing.files import replace_file
from ..study.design.design import Design
from ..study.files.loading import Changes, load_study
from ..study.final_model import FinalModel
from .options import parse_assignments
from .running import study_changes


def fit(
    study: list[str],
    method: str | None,
    sel: list[str],
    out: Path,
    overwrite: bool,
    **options: Any,
) -> None:
    out = out.expanduser()
    _check_destination(out, overwrite)
    point = parse_assignments("--sel", sel)
    method = method or point.get("classifier")
    folder = Path(study[0]).expanduser()
    if folder.suffix == ".nc":
        raise InputError(
            f"{folder} holds results, and no rows to train on. Give its run folder, the study "
            "file or the data."
        )
    changes = study_changes(options)
    if len(study) == 1 and (folder / MANIFEST).exists():
        design, point = _from_folder(RunFolder(folder), method, point, changes)
    else:
        design = load_study(study, changes._replace(methods=[method] if method else None))

    try:
        model = fit_design(design, point)
        content = cloudpickle.dumps(model)
    except InputError:
        raise
    except Exception as error:  # from the method, which may be the user's own
        raise RunError(f"No model was written. {describe_error(error)}") from error
    _check_destination(out, overwrite)  # again, as the fit may have taken hours
    replace_file(out, content)
    print(*_describe(model), sep="\n", file=sys.stderr)
    print(f"Model: {out}")


def _check_destination(out: Path, overwrite: bool) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out takes a file, such as {out / 'model.pickle'}.")
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent}.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Give another --out, or replace it with --overwrite.")


def _from_folder(
    folder: RunFolder, method: str | None, point: dict[str, str], changes: Changes
) -> tuple[Design, dict[str, Any]]:
    if any(value not in (None, [], (), {}) for value in changes):
        raise InputError(
            f"{folder.path} is a run folder, whose study is fixed. To change that, give its data "
            "or study file."
        )
    if method:
        point = point | {"classifier": method}
    return design_in_folder(folder, point)


def _describe(model: FinalModel) -> list[str]:
    """Say what the model takes and gives, so that a wrong target or a stray id shows."""
    lines = [f"Classes: {list_some(model.classes_.tolist())}"]
    if model.schema_.columns:
        lines.append(f"Features: {list_some([column.name for column in model.schema_.columns])}")
    if chosen := chosen_parameters(model.estimator_):
        lines.append(f"Chosen: {describe_point(chosen)}")
    return lines

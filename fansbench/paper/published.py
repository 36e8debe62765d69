"""The median test errors that Fan, Feng, Jiang and Tong (2016) published, beside ours."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from ..analysis.stats.statistics import by_point
from ..analysis.tables.table import MISSING, ResultTable
from ..labels import describe_point, plain_spelling

TOLERANCE = 1.5  # points
METHODS = ("FANS", "FANS2", "PLR")
# In %, by study and then by ρ or the training share, in the order of METHODS.
ERRORS: dict[str, dict[float | None, tuple[float, float, float]]] = {
    "example1": {0.0: (6.8, 6.2, 6.5), 0.5: (16.5, 16.2, 15.9)},
    "example2": {0.5: (4.2, 2.0, 2.5), 0.9: (3.1, 0.0, 0.0)},
    "example3": {0.0: (0.0, 0.0, 50.0), 0.5: (3.4, 3.4, 50.0)},
    "example4": {None: (0.0, 0.0, 50.0)},
    "example5": {None: (6.7, 6.9, 50.0)},
    "spam-shares": {
        0.05: (11.1, 10.5, 13.5),
        0.1: (8.7, 8.5, 10.5),
        0.2: (8.0, 7.7, 9.0),
        0.3: (7.8, 7.4, 8.9),
        0.4: (7.2, 6.9, 9.0),
        0.5: (7.4, 7.0, 8.5),
        0.6: (7.4, 6.8, 9.3),
        0.7: (7.2, 6.4, 9.2),
        0.8: (6.9, 6.3, 9.3),
    },
}


def beside_published(results: Mapping[str, xr.Dataset]) -> ResultTable:
    """Tabulate our median errors with the published ones, in a row for each study and point."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for study, dataset in results.items():
        for point, summary in by_point(dataset.fans.summary()):
            method = point.pop("classifier")
            at = describe_point(point)
            row = rows.setdefault((study, at), {"study": study, "at": at, "n": summary["n"]})
            row["n"] = min(row["n"], summary["n"])
            error = 100 * (1 - summary["median"])
            row[method] = f"{error:.1f}" if summary["n"] else MISSING
            published = _published_error(study, point, method)
            if published is not None:
                row[method] += f" ({published:.1f})"
                if abs(error - published) > TOLERANCE + 1e-9:
                    row[method] += " !"
    caption = (
        f"Median test error in %: ours (published). ! marks a difference of over {TOLERANCE} points"
    )
    return ResultTable(caption, pd.DataFrame(rows.values()).fillna(MISSING))


def _published_error(study: str, point: dict[str, Any], method: str) -> float | None:
    parameter = "train_fraction" if study == "spam-shares" else "rho"
    errors = ERRORS[study].get(point.get(parameter), ())
    return dict(zip(METHODS, errors, strict=False)).get(plain_spelling(method))

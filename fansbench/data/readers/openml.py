"""Data sets from OpenML, through scikit-learn and its cache."""

import contextlib
import re
import warnings
from typing import Any

import pandas as pd
from sklearn.datasets import fetch_openml, get_data_home

from ...errors import DownloadError, InputError, describe_error
from .raw import NO_DEFAULT, Raw, check_dense_size
from .typed import believed

# OpenML-CC18 (Bischl et al., NeurIPS 2021). LCDB 1.1's list, which others confirm.
CC18 = (
    *(3, 6, 11, 12, 14, 15, 16, 18, 22, 23, 28, 29, 31, 32, 37, 38, 44, 46, 50, 54, 151, 182, 188),
    *(300, 307, 458, 469, 554, 1049, 1050, 1053, 1063, 1067, 1068, 1461, 1462, 1464, 1468, 1475),
    *(1478, 1480, 1485, 1486, 1487, 1489, 1494, 1497, 1501, 1510, 1590, 4134, 4534, 4538, 6332),
    *(23381, 23517, 40499, 40668, 40670, 40701, 40923, 40927, 40966, 40975, 40978, 40979, 40982),
    *(40983, 40984, 40994, 40996, 41027),
)


def is_address(path: object) -> bool:
    return isinstance(path, str) and path.lower().startswith("openml:")


def members(address: str) -> list[str] | None:
    """The addresses in a suite, or None for that of one data set."""
    if not re.fullmatch(r"\d+|cc-?18", name := address.partition(":")[2].strip().lower()):
        raise InputError(f"OpenML data is named as openml:31 or openml:cc18, not {address!r}.")
    return None if name.isdigit() else [f"openml:{each}" for each in CC18]


def read(address: str) -> Raw:
    if members(address):
        raise InputError("This is a suite, and no single data set.")
    # scikit-learn 1.9 fails on categories that pandas 3.1 takes for numbers or truth values. So
    # it is asked for the types alone, and then for the cells as text.
    empty = _fetch(address, nrows=0)
    if empty.frame is None:  # it is sparse, and whole
        check_dense_size(*empty.data.shape)
        frame = pd.DataFrame(empty.data.toarray(), columns=empty.feature_names)
        frame[empty.target_names] = pd.DataFrame(empty.target, dtype=object)
    else:
        cells = _fetch(address, dtype=object).frame
        frame = pd.DataFrame({k: _typed(cells.pop(k), v) for k, v in empty.frame.dtypes.items()})
    targets = [frame.columns.get_loc(name) for name in empty.target_names]
    raw = believed(frame)._replace(name=empty.details["name"], unused=targets)
    return raw._replace(target=targets[0] if len(targets) == 1 else NO_DEFAULT)


def _fetch(address: str, **options: Any) -> Any:
    number = int(address.partition(":")[2])
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A network error|Invalid cache")
            return fetch_openml(data_id=number, n_retries=1, read_csv_kwargs=options)
    except OSError as error:
        raise DownloadError(
            f"Could not fetch it ({describe_error(error)}). Without internet, run `fansbench "
            f"fetch` elsewhere, and copy the cache to {get_data_home()}."
        ) from error
    except Exception as error:  # from the service or the parser
        raise InputError(f"scikit-learn cannot load it. {describe_error(error)}") from error


def _typed(cells: pd.Series, dtype: Any) -> pd.Series:
    if dtype != "category":
        with contextlib.suppress(ValueError):
            return cells.astype(float)
    return cells.str.strip().str.replace(r"^'(.*)'$", r"\1", regex=True).astype("category")

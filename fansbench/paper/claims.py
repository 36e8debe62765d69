"""The eleven claims of Yan and Liu, and verdicts on them computed from results."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..analysis.stats import statistics
from ..analysis.tables.table import Table
from ..errors import InputError
from ..labels import FANS_FAMILY, describe_point, find_method

# In points of accuracy. The paper gives words, so these margins are ours.
LEVEL, SLIGHTLY, CLEARLY, STABLE = 0.5, 2.0, 5.0, 1.0
RULE = (
    "Each claim bounds paired differences in accuracy, at each L and ρ that it covers. It is "
    "supported where every 95% interval lies within its bounds, contradicted where one lies "
    "wholly outside, and otherwise inconclusive. The margins are ours: “level with” is within "
    f"{LEVEL} points, “slightly” under {SLIGHTLY:g}, “clearly” and “poorly” over {CLEARLY:g}, and "
    f"“stable” a standard deviation under {STABLE:g} point larger. Intervals are paired t on the "
    "simulations, Nadeau–Bengio on the real data, and a paired bootstrap for standard deviations. "
    "The table shows the comparison that is least favourable to each claim."
)
_RESAMPLES = 2000


class Check(NamedTuple):
    """`a` minus `b` is to lie between `low` and `high`."""

    a: str
    b: str
    low: float = 0.0
    high: float = math.inf


class Claim(NamedTuple):
    studies: tuple[str, ...]
    text: str
    checks: list[Check]
    correlated: bool | None = None  # only where ρ > 0, only where ρ = 0, or everywhere
    of_spread: bool = False


def _against_plr(low: float) -> list[Check]:
    return [Check(method, "PLR", low) for method in FANS_FAMILY]


def _against_fans(low: float = 0.0, high: float = math.inf) -> list[Check]:
    return [Check(f"AODE-{method}", method, low, high) for method in ("FANS", "FANS2")]


CLAIMS = [
    Claim(("binary",), "PLR does poorly beside the four FANS methods", _against_plr(CLEARLY)),
    Claim(
        ("binary",),
        "At ρ = 0, the AODE forms are no better than FANS and FANS2",
        _against_fans(-math.inf, LEVEL),
        correlated=False,
    ),
    Claim(("binary",), "At ρ > 0, each AODE form beats its FANS form", _against_fans(), True),
    Claim(("multiclass",), "All four FANS methods clearly beat PLR", _against_plr(CLEARLY)),
    Claim(("multiclass",), "At ρ > 0, each AODE form beats its FANS form", _against_fans(), True),
    Claim(
        ("multiclass",),
        "At ρ > 0, OAODE-FANS2 beats OAODE-FANS",
        [Check("AODE-FANS2", "AODE-FANS")],
        correlated=True,
    ),
    Claim(
        ("spam",),
        "AODE-FANS is level with FANS or slightly better; AODE-FANS2 is level with FANS2",
        [Check("AODE-FANS", "FANS", -LEVEL, SLIGHTLY), Check("AODE-FANS2", "FANS2", -LEVEL, LEVEL)],
    ),
    Claim(("spam",), "All four FANS methods beat PLR", _against_plr(0)),
    Claim(("segment",), "All four FANS methods beat PLR", _against_plr(0)),
    Claim(("segment",), "Each AODE form beats its FANS form", _against_fans()),
    Claim(
        ("binary", "multiclass"),
        "The AODE forms' standard deviations are not much larger",
        _against_fans(-math.inf, STABLE),
        of_spread=True,
    ),
]


def _spread_difference(dataset: xr.Dataset, a: str, b: str) -> pd.DataFrame:
    table: pd.DataFrame = dataset.fans.compare(a, b)
    values = statistics.values_of(dataset, "accuracy").sel(classifier=[a, b]).values
    estimates = []
    for pair in values.reshape(2, len(table), -1).swapaxes(0, 1):
        pair = pair[:, ~np.isnan(pair).any(axis=0)]
        if (n := pair.shape[1]) < 5:  # too few to resample
            estimates.append([np.nan] * 3)
            continue
        resampled = pair[:, np.random.default_rng(0).integers(n, size=(_RESAMPLES, n))]
        interval = np.quantile(np.subtract(*resampled.std(axis=2, ddof=1)), [0.025, 0.975])
        estimates.append([np.subtract(*pair.std(axis=1, ddof=1)), *interval])
    table[["difference", "low", "high"]] = estimates
    return table


def _comparisons(claim: Claim, study: str, dataset: xr.Dataset) -> Iterator[dict[str, object]]:
    if claim.correlated is not None:
        dataset = dataset.isel(rho=(dataset["rho"] > 0).values == claim.correlated)
    for check in claim.checks:
        a, b = (find_method(name, dataset["classifier"].values) for name in check[:2])
        table = _spread_difference(dataset, a, b) if claim.of_spread else dataset.fans.compare(a, b)
        for at, row in statistics.by_point(table):
            difference, low, high = (100 * row[key] for key in ("difference", "low", "high"))
            room = min(low - check.low, check.high - high)
            outside = high <= check.low or low >= check.high
            yield {
                "verdict": "contradicted"
                if outside
                else "supported"
                if room > 0
                else "inconclusive",
                "comparison": f"sd {a} − sd {b}" if claim.of_spread else f"{a} − {b}",
                "at": describe_point(at)
                if len(claim.studies) == 1
                else f"{study}, {describe_point(at)}",
                "difference": difference,
                "low": low,
                "high": high,
                "bounds": f"{check.low:g} to {check.high:g}",
                "n": row["n"],
                "room": room,
            }


def _pairings(dataset: xr.Dataset) -> dict[str, xr.Dataset]:
    if "pairing" in dataset.dims:
        return {
            str(each): dataset.sel(pairing=each, drop=True) for each in dataset["pairing"].values
        }
    methods = json.loads(dataset.attrs["study"])["methods"].values()
    named = {each["fingerprint"].get("pairing") for each in methods} - {None}
    return {", ".join(sorted(named)) or "average": dataset}


def judge(results: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Every comparison behind every claim whose studies and methods were run."""
    rows = []
    for number, claim in enumerate(CLAIMS, 1):
        with contextlib.suppress(InputError, KeyError):  # a method or a study is missing
            rows += [
                {"claim": number, "pairing": pairing, **row}
                for study in claim.studies
                for pairing, dataset in _pairings(results[study]).items()
                for row in _comparisons(claim, study, dataset)
            ]
    return pd.DataFrame(rows, columns=None if rows else ["claim", "pairing"])


def _interval(row: Mapping[Any, Any]) -> str:
    text = "{difference:+z.2f} [{low:+z.2f}, {high:+z.2f}]".format(**row)
    return text.replace("+nan", "?")


def verdicts(comparisons: pd.DataFrame) -> Table:
    rows = []
    for number, claim in enumerate(CLAIMS, 1):
        start = [number, ", ".join(claim.studies), claim.text]
        groups = comparisons[comparisons["claim"] == number].groupby("pairing", sort=False)
        for pairing, group in groups:
            # In alphabetical order, the verdicts run from worst to best.
            worst = group.sort_values(["verdict", "room"]).iloc[0]
            held = f"{(group['verdict'] == 'supported').sum()} of {len(group)}"
            weakest = f"{worst['comparison']} at {worst['at']}"
            rows.append([*start, worst["verdict"], pairing, held, weakest, _interval(worst)])
        if not len(groups):
            rows.append([*start, "not run", "-", "-", "-", "-"])
    columns = ["#", "study", "claim", "verdict", "pairing", "holds in", "weakest", "points [95%]"]
    return Table("Verdicts on the claims of Yan and Liu", pd.DataFrame(rows, columns=columns))


def details(comparisons: pd.DataFrame) -> Table:
    columns = ["claim", "pairing", "comparison", "at", "points [95%]", "bounds", "n", "verdict"]
    rows = [{**row, "points [95%]": _interval(row)} for row in comparisons.to_dict("records")]
    return Table("Every comparison behind the verdicts", pd.DataFrame(rows, columns=columns))

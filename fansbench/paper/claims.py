"""The eleven claims of Yan and Liu, and verdicts on them computed from results."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..analysis.stats import statistics
from ..analysis.tables.table import MISSING, ResultTable
from ..labels import FANS_FAMILY, describe_point, find_method, plain_spelling
from ..store.folder import definition_of

# In points of accuracy. The paper gives words, so these margins are ours.
LEVEL = 0.5
SLIGHTLY = 2.0
CLEARLY = 5.0
STABLE = 1.0
RULE = (
    "Each claim bounds paired differences in accuracy, at each L and ρ that it covers. It is "
    "supported where every 95% interval lies within its bounds, contradicted where one lies "
    "wholly outside, and otherwise inconclusive. The margins are ours: “level with” is within "
    f"{LEVEL} points, “slightly” under {SLIGHTLY:g}, “clearly” and “poorly” over {CLEARLY:g}, and "
    f"“stable” a standard deviation under {STABLE:g} point larger. Intervals are paired t on the "
    "simulations, the corrected t on the real data, and a paired bootstrap for standard "
    "deviations. The table shows the comparison that is least favourable to each claim."
)
_RESAMPLES = 2000
_FEWEST_TO_RESAMPLE = 5
_WORST_TO_BEST = {"contradicted": 0, "inconclusive": 1, "supported": 2}


class Check(NamedTuple):
    """The bounds, in points, between which method `a` minus method `b` is claimed to lie."""

    a: str
    b: str
    low: float = 0.0
    high: float = math.inf


class Claim(NamedTuple):
    """A statement of the paper, as checks on the results of some studies."""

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
    Claim(
        ("binary",),
        "At ρ > 0, each AODE form beats its FANS form",
        _against_fans(),
        correlated=True,
    ),
    Claim(("multiclass",), "All four FANS methods clearly beat PLR", _against_plr(CLEARLY)),
    Claim(
        ("multiclass",),
        "At ρ > 0, each AODE form beats its FANS form",
        _against_fans(),
        correlated=True,
    ),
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


def judge(results: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Make every comparison behind every claim whose studies and methods were run."""
    rows = []
    for number, claim in enumerate(CLAIMS, 1):
        if _was_run(claim, results):
            rows += [{"claim": number, **row} for row in _judge_claim(claim, results)]
    if not rows:
        return pd.DataFrame(columns=["claim", "pairing"])
    return pd.DataFrame(rows)


def _was_run(claim: Claim, results: Mapping[str, xr.Dataset]) -> bool:
    """Say whether the results have all of a claim's studies, each with all of its methods."""
    needed = {check.a for check in claim.checks} | {check.b for check in claim.checks}
    for study in claim.studies:
        if study not in results:
            return False
        methods = set(map(plain_spelling, results[study]["classifier"].values))
        if not needed <= methods:
            return False
    return True


def _judge_claim(claim: Claim, results: Mapping[str, xr.Dataset]) -> Iterator[dict[str, Any]]:
    for study in claim.studies:
        for pairing, dataset in _by_pairing(results[study]).items():
            for row in _run_checks(claim, dataset):
                if len(claim.studies) > 1:
                    row["at"] = f"{study}, {row['at']}"
                yield {"pairing": pairing, **row}


def _by_pairing(dataset: xr.Dataset) -> dict[str, xr.Dataset]:
    if "pairing" in dataset.dims:
        pairings = dataset["pairing"].values
        return {str(pairing): dataset.sel(pairing=pairing, drop=True) for pairing in pairings}
    study = definition_of(dataset)
    methods = study.methods.values() if study else []
    named = {method.fingerprint.parameters.get("pairing") for method in methods} - {None}
    return {", ".join(sorted(map(str, named))) or "average": dataset}


def _run_checks(claim: Claim, dataset: xr.Dataset) -> Iterator[dict[str, Any]]:
    """Yield a row for each of a claim's checks, at each point that the claim covers."""
    if claim.correlated is not None:
        dataset = dataset.isel(rho=(dataset["rho"] > 0).values == claim.correlated)
    for check in claim.checks:
        a = find_method(check.a, dataset["classifier"].values)
        b = find_method(check.b, dataset["classifier"].values)
        table = dataset.fans.compare(a, b, metric="accuracy")
        name = f"{a} − {b}"
        if claim.of_spread:
            table[["difference", "low", "high"]] = _differences_of_sd(dataset, a, b)
            name = f"sd {a} − sd {b}"
        for point, row in statistics.by_point(table):
            low = 100 * row["low"]
            high = 100 * row["high"]
            room = min(low - check.low, check.high - high)  # between the interval and its bounds
            if high <= check.low or low >= check.high:
                verdict = "contradicted"
            elif room > 0:
                verdict = "supported"
            else:
                verdict = "inconclusive"
            yield {
                "verdict": verdict,
                "comparison": name,
                "at": describe_point(point),
                "difference": 100 * row["difference"],
                "low": low,
                "high": high,
                "bounds": f"{check.low:g} to {check.high:g}",
                "n": row["n"],
                "room": room,
            }


def _differences_of_sd(dataset: xr.Dataset, a: str, b: str) -> list[list[float]]:
    """Estimate sd(a) − sd(b) at each point, with the two ends of a paired bootstrap interval."""
    values = statistics.values_of(dataset, "accuracy").sel(classifier=[a, b])
    by_point = values.values.reshape(2, -1, values.sizes["repetition"]).swapaxes(0, 1)
    estimates = []
    for pair in by_point:
        finished = pair[:, ~np.isnan(pair).any(axis=0)]
        n = finished.shape[1]
        if n < _FEWEST_TO_RESAMPLE:
            estimates.append([np.nan] * 3)
            continue
        sd_a, sd_b = finished.std(axis=1, ddof=1)
        resamples = np.random.default_rng(0).integers(n, size=(_RESAMPLES, n))
        resampled_a, resampled_b = finished[:, resamples].std(axis=2, ddof=1)
        low, high = np.quantile(resampled_a - resampled_b, [0.025, 0.975])
        estimates.append([sd_a - sd_b, low, high])
    return estimates


def verdicts(comparisons: pd.DataFrame) -> ResultTable:
    """Tabulate each claim with its least favourable comparison, for each pairing."""
    rows = []
    for number, claim in enumerate(CLAIMS, 1):
        about = [number, ", ".join(claim.studies), claim.text]
        of_claim = comparisons[comparisons["claim"] == number]
        if of_claim.empty:
            rows.append([*about, "not run", MISSING, MISSING, MISSING, MISSING])
        for pairing, group in of_claim.groupby("pairing", sort=False):
            graded = group.assign(grade=group["verdict"].map(_WORST_TO_BEST))
            worst = graded.sort_values(["grade", "room"]).iloc[0]
            holds_in = f"{(group['verdict'] == 'supported').sum()} of {len(group)}"
            weakest = f"{worst['comparison']} at {worst['at']}"
            rows.append([*about, worst["verdict"], pairing, holds_in, weakest, _interval(worst)])
    columns = ["#", "study", "claim", "verdict", "pairing", "holds in", "weakest", "points [95%]"]
    return _verdict_table("Verdicts on the claims of Yan and Liu", rows, columns)


def details(comparisons: pd.DataFrame) -> ResultTable:
    """Tabulate every comparison."""
    columns = ["claim", "pairing", "comparison", "at", "points [95%]", "bounds", "n", "verdict"]
    rows = [{**row, "points [95%]": _interval(row)} for row in comparisons.to_dict("records")]
    return _verdict_table("Every comparison behind the verdicts", rows, columns)


def _verdict_table(caption: str, rows: list[Any], columns: list[str]) -> ResultTable:
    cells = pd.DataFrame(rows, columns=columns)
    return ResultTable(caption, cells, verdict_column=columns.index("verdict"))


def _interval(row: Mapping[Any, Any]) -> str:
    return f"{_signed(row['difference'])} [{_signed(row['low'])}, {_signed(row['high'])}]"


def _signed(points: float) -> str:
    return "?" if math.isnan(points) else f"{points:+z.2f}"

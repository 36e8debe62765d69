import socket

import numpy as np
import pytest
import xarray as xr

from fansbench import InputError
from fansbench.analysis.report import page as report_page
from fansbench.data.io import uci
from fansbench.labels import PAPER_METHODS
from fansbench.paper import claims, published


def made_up(means, rho=True):
    means = np.array(means, float).T[:, :, None, None] / 100
    values = means + np.random.default_rng(0).normal(0, 0.001, (5, means.shape[1], 2, 40))
    ds = xr.Dataset(
        {"accuracy": (("classifier", "rho", "L", "repetition"), values)},
        {"classifier": list(PAPER_METHODS), "rho": [0, 0.5][: means.shape[1]], "L": [3, 5]},
    ).assign_coords(repetition=range(40), fixed_data=not rho, test_share=0.25)
    return ds if rho else ds.isel(rho=0, drop=True)


@pytest.fixture
def results():
    simulation = [[50, 90, 90, 90, 90], [50, 80, 82, 90, 92]]
    return {
        "binary": made_up(simulation),
        "multiclass": made_up(simulation),
        "spam": made_up([[90, 93, 94, 93.5, 94]], rho=False),
        "segment": made_up([[90, 93, 94, 95, 96]], rho=False),
    }


def verdicts(results):
    return claims.verdicts(claims.judge(results)).cells.set_index("#")["verdict"].to_dict()


def test_results_as_the_paper_tells_them_support_every_claim(results):
    assert verdicts(results) == dict.fromkeys(range(1, 12), "supported")


@pytest.mark.parametrize(
    ("claim", "study", "at", "change", "verdict"),
    [
        (1, "binary", {"classifier": "PLR", "rho": 0}, 37, "contradicted"),
        (2, "binary", {"classifier": "AODE-FANS", "rho": 0}, 1, "contradicted"),
        (3, "binary", {"classifier": "AODE-FANS2", "rho": 0.5}, -11, "contradicted"),
        (4, "multiclass", {"classifier": "PLR", "rho": 0.5}, 27, "contradicted"),
        (5, "multiclass", {"classifier": "FANS", "rho": 0.5}, 11, "contradicted"),
        (6, "multiclass", {"classifier": "AODE-FANS", "rho": 0.5}, 3, "contradicted"),
        (7, "spam", {"classifier": "AODE-FANS2"}, 1, "contradicted"),
        (8, "spam", {"classifier": "PLR"}, 3, "inconclusive"),
        (9, "segment", {"classifier": "PLR"}, 4, "contradicted"),
        (10, "segment", {"classifier": "FANS"}, 2, "inconclusive"),
        (
            11,
            "binary",
            {"classifier": "AODE-FANS", "rho": 0.5},
            np.tile([3, -3], 20),
            "contradicted",
        ),
    ],
)
def test_doctoring_one_point_flips_one_verdict(results, claim, study, at, change, verdict):
    results[study].accuracy.loc[{**at, "L": 5}] += change / 100
    # Judge the studies that share a claim with the doctored one. The test above covers the rest.
    related = {name for other in claims.CLAIMS if study in other.studies for name in other.studies}
    expected = {
        number: "supported" if related.issuperset(other.studies) else "not run"
        for number, other in enumerate(claims.CLAIMS, 1)
    }
    assert verdicts({name: results[name] for name in related}) == expected | {claim: verdict}


def test_each_pairing_gets_its_own_verdict(results):
    doctored = results["segment"].copy(deep=True)
    doctored.accuracy.loc["AODE-FANS"] -= 0.1
    both = xr.concat([results["segment"], doctored], "pairing").assign_coords(
        pairing=["spode", "triangle"]
    )
    cells = claims.verdicts(claims.judge({"segment": both})).cells.set_index("#")
    assert cells.loc[10, ["pairing", "verdict"]].values.tolist() == [
        ["spode", "supported"],
        ["triangle", "contradicted"],
    ]
    assert cells.loc[1, "verdict"] == "not run"


def test_a_claim_without_its_methods_or_points_is_not_run(results):
    binary = results["binary"].sel(rho=[0]).drop_sel(classifier="PLR")
    assert verdicts({"binary": binary}) == dict.fromkeys(range(1, 12), "not run") | {2: "supported"}


def test_an_error_does_not_pass_for_a_verdict(results):
    with pytest.raises(KeyError):
        claims.judge({"spam": results["spam"].assign_attrs(study="{}")})
    with pytest.raises(InputError, match="decides the test"):
        claims.judge({"spam": results["spam"].drop_vars("test_share")})


def test_a_missed_published_figure_is_marked():
    ds = made_up([[93.5, 90, 93.8, 0, 0]]).isel(classifier=[1, 2, 0], L=[0])
    row = published.beside_published({"example1": ds}).cells.iloc[0]
    assert row[["FANS", "FANS2", "PLR"]].tolist() == ["10.0 (6.8) !", "6.2 (6.2)", "6.5 (6.5)"]


@pytest.mark.parametrize(
    ("paper", "printed", "reported"),
    [
        ("yanliu", "not run", [">Table 2.", ">Figure 4.", "Missing: spam"]),
        ("fans2016", "(16.5)", ["example5"]),
    ],
)
@pytest.mark.slow
def test_without_the_uci_data_the_simulations_still_run(
    cli, scheduler, tmp_path, monkeypatch, paper, printed, reported
):
    for writer in ("to_svg", "to_pdf"):  # a second for each figure
        monkeypatch.setattr(report_page, writer, lambda figure: b"")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(uci, "BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FANSBENCH_DATA", str(tmp_path / "empty"))
        small = ["--grid=n=20", "--grid=p=12", "--grid=L=1", "--repetitions=2", scheduler]
        done = cli("reproduce", "--paper", paper, *small)
    assert (done.exit_code, printed in done.stdout) == (1, True)
    page = (tmp_path / "results" / paper / "report.html").read_text()
    assert all(each in page for each in reported)

"""OpenML, against a server on this machine and against a cache as scikit-learn leaves it."""

import gzip
import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from fansbench import DataFile, InputError, Study
from fansbench.data.io import openml

HEADER = "@relation t\n@attribute row numeric\n@attribute user_id numeric\n@attribute note string\n"
HEADER += "@attribute kind {a,b}\n@data\n"
DENSE = HEADER + "".join(
    f"{i},{i % 5},'50% off',{'ab?'[i % 2 + 2 * (i == 0)]}\n" for i in range(24)
)
SPARSE = HEADER + "{0 1, 1 2}\n{1 3, 3 b}\n" * 12


def replies(host, arff, targets=("kind",)):
    """Give what the service holds for the data set 3, by path."""
    description = {
        "name": "offers",
        "url": f"{host}/data/v1/download/9/offers.arff",
        "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
    }
    features = [
        {
            "index": str(j),
            "is_target": json.dumps(name in targets),
            "is_row_identifier": json.dumps(name == "row"),
        }
        for j, name in enumerate(["row", "user_id", "note", "kind"])
    ]
    return {
        "api/v1/json/data/3": json.dumps({"data_set_description": description}),
        "api/v1/json/data/features/3": json.dumps({"data_features": {"feature": features}}),
        "data/v1/download/9/offers.arff": arff,
    }


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a data set. The function gives the path of its ARFF file."""
    served = tmp_path / "served"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    host = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(openml, "API", f"{host}/api/v1/json")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(arff, **options):
        for name, text in replies(host, arff, **options).items():
            path = served / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return path

    yield publish
    server.shutdown()
    server.server_close()


def test_rows_and_features_are_as_the_file_and_openml_say(publish):
    publish(DENSE)
    X, y = DataFile("openml:3").read()
    assert (list(X), set(X["note"])) == (["user_id", "note"], {"50% off"})
    assert y.tolist() == ["b", "a"] * 11 + ["b"]  # the first row has no class


def test_a_label_that_a_sparse_row_omits_is_the_first(publish):
    publish(SPARSE)
    assert DataFile("openml:3").read()[1].tolist() == ["a", "b"] * 12


def test_several_targets_need_a_choice(publish):
    publish(DENSE, targets=["note", "kind"])
    with pytest.raises(InputError, match="no clear target"):
        DataFile("openml:3").read()
    assert list(DataFile("openml:3", target="kind").read()[0]) == ["user_id"]


def test_it_is_fetched_once_and_again_if_damaged(publish, cli, tmp_path):
    served = publish(DENSE)
    assert cli("fetch", "openml:3").stdout == "openml:3: 23 rows\n"
    (cached,) = (tmp_path / "cache").rglob("offers.arff.gz")
    for damaged in (cached.read_bytes()[:-20], gzip.compress(SPARSE.encode())):
        cached.write_bytes(damaged)
        assert len(DataFile("openml:3").read()[1]) == 23
    served.unlink()
    assert np.size(Study("openml:3", methods=["knn"], cv=2).cell(fold=0).y_test) in (11, 12)


def test_a_wrong_checksum_is_refused(publish, tmp_path):
    publish(DENSE).write_text(SPARSE)
    with pytest.raises(InputError, match="wrong MD5 checksum"):
        DataFile("openml:3").read()
    assert not list((tmp_path / "cache").rglob("*.arff.gz"))


def test_a_page_that_is_no_reply_is_not_cached(publish, tmp_path):
    publish(DENSE)
    (tmp_path / "served/api/v1/json/data/3").write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match="is not OpenML's"):
        DataFile("openml:3").read()
    publish(DENSE)
    assert len(DataFile("openml:3").read()[1]) == 23


def test_scikit_learns_cache_serves(publish, tmp_path):
    for name, text in replies(openml.API.removesuffix("/api/v1/json"), DENSE).items():
        path = tmp_path / f"cache/openml/openml.org/{name}.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    assert len(DataFile("openml:3").read()[1]) == 23


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_failed_download_is_skipped(publish, cli):
    publish(DENSE)
    assert len(set(openml.CC18)) == 72
    with pytest.warns(UserWarning, match="Skipped openml:6: Could not fetch it"):
        done = cli("fetch", "openml:cc18")
    assert (done.exit_code, done.stdout) == (1, "offers: 23 rows\n")

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fansbench import InputError
from fansbench.data.io import uci


@pytest.fixture
def served(tmp_path, monkeypatch):
    (file := tmp_path / "rows.data").write_bytes(b"1,2\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(uci, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(uci, "FILES", {"spam": {"rows.data": hashlib.sha256(b"1,2\n").hexdigest()}})
    monkeypatch.setenv("FANSBENCH_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_and_again_if_damaged(served, cli):
    (cached,) = uci.fetch("spam")
    cached.write_bytes(b"torn")
    assert cli("fetch").stdout == f"{cached}\n"
    served.unlink()
    assert uci.fetch("spam")[0].read_bytes() == b"1,2\n"


def test_a_wrong_hash_is_refused(served):
    served.write_bytes(b"other")
    with pytest.raises(InputError, match="wrong SHA-256"):
        uci.fetch("spam")
    assert not list((served.parent / "cache").iterdir())


def test_without_the_file_the_error_says_what_to_put_where(served):
    served.unlink()
    with pytest.raises(InputError, match=r"(?s)Put these files in .*cache.*/rows\.data"):
        uci.fetch("spam")


def test_the_real_files(uci_folder):
    X, y = uci.load("spam")
    assert (X.shape, y.sum()) == ((4601, 57), 1813)
    X, y = uci.load("segment")
    assert (X.shape, set(y.value_counts())) == ((2310, 19), {330})

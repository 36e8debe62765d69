"""Small files that stand for vast ones. Some limits are lowered, so that the tests are quick."""

import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io

from fansbench import DataFile, InputError
from fansbench.data.io import limits
from fansbench.data.io.formats.unpacking import as_utf8, detect_encoding

FRAME = pd.DataFrame({"x": [0.5, 1.5] * 15, "kind": ["a", "b"] * 15})


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip", "t.npz", "t.mat"])
def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, name):
    arrays = {"X": np.zeros((50_000, 2)), "y": np.arange(50_000) % 2}
    if name == "t.npz":
        np.savez_compressed(tmp_path / name, **arrays)
    elif name == "t.mat":
        scipy.io.savemat(tmp_path / name, arrays, do_compression=True)
    else:
        pd.DataFrame(arrays["X"], columns=["a", "b"]).assign(y=arrays["y"]).to_csv(
            tmp_path / name, index=False
        )
    assert len(DataFile(tmp_path / name).read()[1]) == 50_000
    monkeypatch.setattr(limits, "_BYTES_AT_ANY_RATIO", 100_000)
    with pytest.raises(InputError, match="100 times its size"):
        DataFile(tmp_path / name).read()


def test_a_file_past_the_limit_is_not_opened(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 8 GB"):
        DataFile(tmp_path / "t.csv").read()


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_too_many_cells_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_CELLS", 50)
    getattr(FRAME, f"to_{name[2:]}")(tmp_path / name, index=False)
    with pytest.raises(InputError, match="limit of 50 cells"):
        DataFile(tmp_path / name).read()


def test_a_sparse_file_is_refused_before_it_is_made_dense(tmp_path):
    (tmp_path / "t.svm").write_text("0 1:1\n1 900000000:1\n" * 9)
    attributes = "".join(f"@attribute x{j} real\n" for j in range(20_000))
    (tmp_path / "t.arff").write_text(f"@relation t\n{attributes}@data\n" + "{0 1}\n" * 20_000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="for a sparse file"):
            DataFile(path).read()


@pytest.mark.parametrize("value", ["", ' office:value-type="float" office:value="1"'])
def test_an_ods_sheet_may_be_padded_but_not_vast(tmp_path, value):
    FRAME.to_excel(tmp_path / "plain.ods", engine="odf", index=False)
    rows = (
        '<table:table-row table:number-rows-repeated="5000">'
        f'<table:table-cell table:number-columns-repeated="16384"{value}/></table:table-row>'
    )
    end = b"</table:table>"
    path = tmp_path / "t.ods"
    with zipfile.ZipFile(tmp_path / "plain.ods") as plain, zipfile.ZipFile(path, "w") as padded:
        for name in plain.namelist():
            padded.writestr(name, plain.read(name).replace(end, rows.encode() + end))
    if value:
        with pytest.raises(InputError, match="row 5,031 and column 16,384"):
            DataFile(path).read()
    else:
        assert len(DataFile(path).read()[1]) == 30


def test_a_plain_text_file_is_not_copied_to_recode_it():
    content = b"a,b\n1,2\n" * 50
    assert as_utf8(content, detect_encoding(content)) is content
    assert as_utf8("\ufeffé\r\nb\r".encode("utf-16-le"), "utf-16-le") == "é\nb\n".encode()
    with pytest.raises(InputError, match="not text in utf-8"):
        as_utf8(b"\xe9,b\n", "utf-8")


@pytest.mark.filterwarnings("error")
def test_minus_infinity_is_refused_without_a_warning_from_numpy(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a,class\n-inf,x\n" + "1.5,x\n2.5,y\n" * 10)
    with pytest.raises(InputError, match="infinite"):
        DataFile(path).read()

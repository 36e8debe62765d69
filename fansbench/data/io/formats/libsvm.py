"""Reads the sparse format of LIBSVM and SVMlight."""

import io
import re

import pandas as pd
from sklearn.datasets import load_svmlight_file

from ..limits import check_sparse_cells
from ..raw import RawTable, ReadOptions

_ROW = re.compile(
    rb"^ *[-+\d.eE]+([ \t]+qid:\d+)?([ \t]+\d+:[-+\d.eE]+)+[ \t]*(#.*)?$", re.MULTILINE
)


def recognises(content: bytes) -> bool:
    return bool(_ROW.search(content[:1_000_000]))


def read(content: bytes, options: ReadOptions) -> RawTable:
    X, y, queries = load_svmlight_file(io.BytesIO(content), query_id=True)
    check_sparse_cells(*X.shape)
    names = [f"feature {j}" for j in range(1, X.shape[1] + 1)]
    frame = pd.DataFrame(X.toarray(), range(1, len(y) + 1), names, copy=False).assign(label=y)
    unused = []
    if len(queries) == len(y):
        frame = frame.assign(qid=queries)
        unused.append(len(names) + 1)
    without_comments = re.sub(rb"#.*", b"", content)
    first_index = 0 if re.search(rb"\s0:", without_comments) else 1
    return RawTable(
        frame, [], target=len(names), unused=unused, declares_features=True, first_index=first_index
    )

"""The sparse format of LIBSVM and SVMlight."""

import io
import re

import pandas as pd
from sklearn.datasets import load_svmlight_file

from .limits import check_sparse_cells
from .raw import Raw

_ROW = re.compile(
    rb"^ *[-+\d.eE]+([ \t]+qid:\d+)?([ \t]+\d+:[-+\d.eE]+)+[ \t]*(#.*)?$", re.MULTILINE
)


def recognises(content: bytes) -> bool:
    return bool(_ROW.search(content[:1_000_000]))


def read(content: bytes) -> Raw:
    X, y, queries = load_svmlight_file(io.BytesIO(content), query_id=True)
    check_sparse_cells(*X.shape)
    names = [f"feature {j}" for j in range(1, X.shape[1] + 1)]
    frame = pd.DataFrame(X.toarray(), range(1, len(y) + 1), names, copy=False).assign(label=y)
    first = 0 if re.search(rb"\s0:", re.sub(rb"#.*", b"", content)) else 1
    raw = Raw(frame, [], target=len(names), declares_features=True, first_index=first)
    if len(queries) != len(y):
        return raw
    return raw._replace(frame=frame.assign(qid=queries), unused=[len(names) + 1])

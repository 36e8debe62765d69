"""What the release of format 2 stored opens whole, with its predictions."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fansbench

HERE = Path(__file__).parent / "format2"
FOLDERS = sorted(path.parent.name for path in HERE.glob("*/run.json"))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_opens_whole(name):
    ds = fansbench.load(HERE / name)
    lines = (HERE / name / "cells/0000.jsonl").read_text().splitlines()
    assert int((ds.status == "ok").sum()) == len(lines)
    for record in map(json.loads, lines):
        for variable, value in record["values"].items():
            np.testing.assert_array_equal(ds[variable].sel(record["at"]), np.array(value, float))


@pytest.mark.parametrize("name", FOLDERS)
def test_its_predictions_are_the_same(name):
    text = fansbench.load_predictions(HERE / name).to_csv(index=False, float_format="%.6g")
    assert text.splitlines() == (HERE / f"{name}-predictions.csv").read_text().splitlines()


def test_a_pickled_boosted_model_predicts_and_explains_as_before():
    model, probabilities, explanation = pickle.loads((HERE / "boosted.pickle").read_bytes())
    rows = pd.read_csv(HERE.parent / "table.csv").drop(columns="kind").head(8)
    np.testing.assert_allclose(model.predict_proba(rows), probabilities, atol=1e-6)
    np.testing.assert_allclose(model.explain(rows, pair=(0, 1)), explanation, atol=1e-6)

"""Made the files in this folder, with the release at commit ae636a0 on the path.

Later releases must read them as they are. Never make them again with newer code.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import theirs

import fansbench

HERE = Path(__file__).resolve().parent


def write_table():
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    colour = np.where(rng.random(90) < 0.3 + 0.4 * y, "red", rng.choice(["blue", "green"], 90))
    X = pd.DataFrame({"size": rng.normal(y).round(2), "colour": colour, "age": rng.poisson(3, 90)})
    X.mask(rng.random(X.shape) < 0.1).assign(kind=y).to_csv(HERE / "table.csv", index=False)


def write_folder(name, study, extended=None):
    fansbench.run(study, out=HERE / name)
    manifest = HERE / name / "run.json"
    manifest.write_text(manifest.read_text().replace(str(HERE), "."))
    for path in ("driver.lock", "results.nc"):
        (HERE / name / path).unlink(missing_ok=True)
    if extended:  # what a third repetition must give
        values = fansbench.run(extended).drop_vars(["seconds", "status"])
        expected = {key: each.values.tolist() for key, each in values.items()}
        (HERE / f"{name}.json").write_text(json.dumps(expected))


def write_folders():
    (longer := HERE / "longer.toml").write_text(
        (HERE / "study.toml").read_text().replace("repetitions = 2", "repetitions = 3")
    )
    write_folder("study-file", HERE / "study.toml", longer)
    longer.unlink()
    journal = shutil.copytree(HERE / "study-file", HERE / "half-finished") / "cells/0000.jsonl"
    journal.write_text(journal.read_text()[:3000])
    for name in ("objects", "wrong-metric", "codes"):
        short, long = (fansbench.Study(**theirs.arguments(name), repetitions=n) for n in (2, 3))
        write_folder(name, short, long if name == "objects" else None)


def write_estimators():
    X, y = np.random.default_rng(0).normal(size=(45, 3)), np.arange(45) % 3
    X, y = X + y[:, None], y + 1
    fitted = [
        fansbench.LassoLogisticClassifier(random_state=0),
        fansbench.FANSClassifier(1, include_original=True, random_state=0),
        fansbench.AODEFANSClassifier(1, random_state=0),
        fansbench.AODEFANSClassifier(1, pairing="spode", algorithm="binned", random_state=0),
        fansbench.Study("multiclass", methods=["Bayes"]).cell(repetition=0).estimator,
    ]
    answers = [(each.fit(X, y), "predict_proba", each.predict_proba(X[:5])) for each in fitted]
    transformer = fansbench.DensityRatioTransformer("average").fit(X, y)
    answers.append((transformer, "transform", transformer.transform(X[:5])))
    (HERE / "estimators.pickle").write_bytes(pickle.dumps((X[:5], answers)))


def write_splits():
    X, y, splits = np.arange(24.0)[:, None], np.repeat(["a", "b", "c"], [12, 8, 4]), []
    for options in ({}, {"stratify": False}, {"seed": 7, "train_fraction": 0.5}):
        for repetition in (0, 9):
            study = fansbench.Study((X, y), methods=["forest"], **options)
            cell = study.cell(repetition=repetition)
            rows = [each.ravel().astype(int).tolist() for each in (cell.X_train, cell.X_test)]
            splits.append([options, repetition, *rows, cell.estimator.random_state])
    (HERE / "splits.json").write_text(json.dumps(splits))


if __name__ == "__main__":
    write_table()
    write_folders()
    write_estimators()
    write_splits()

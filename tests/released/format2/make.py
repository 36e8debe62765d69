"""Made the files in this folder, with the release at commit 991a993 on the path.

Later releases must read them as they are. Never make them again with newer code.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import GaussianNB

import fansbench

HERE = Path(__file__).resolve().parent


def write_patients():
    rng = np.random.default_rng(0)
    patient = np.arange(96) // 4
    ill = patient % 2
    table = pd.DataFrame(
        {
            "patient": patient,
            "pulse": (rng.normal(size=24)[patient] + rng.normal(ill)).round(2),
            "weight": rng.normal(ill).round(2),
            "ill": np.array(["no", "yes"])[ill],
        }
    )
    table.to_csv(HERE / "patients.csv", index=False)


def mean_risk(y_true, p):
    return p.mean()


def arguments(name):
    """Those of Study, for each folder that was run from Python."""
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + y[:, None]
    if name == "own-metric":
        return {"data": (X, y), "methods": ["logistic"], "metrics": [mean_risk], "positive": 0}
    y[:3] = 2
    methods = {"calibrated": CalibratedClassifierCV(GaussianNB(), cv=3), "knn": "knn"}
    return {"data": (X, y), "methods": methods}


def write_folder(name, study):
    folder = HERE / name
    fansbench.run(study, out=folder)
    (folder / "driver.lock").unlink(missing_ok=True)
    fansbench.load_predictions(folder).to_csv(
        HERE / f"{name}-predictions.csv", index=False, float_format="%.6g"
    )
    remove_paths(folder)


def remove_paths(folder):
    """Leaves no path of this machine. An edited run.json must lose its checksum."""
    manifest = folder / "run.json"
    text = manifest.read_text()
    if str(HERE) in text:
        text = text.replace(str(HERE), ".").rpartition(',\n "crc"')[0] + "\n}"
        manifest.write_text(text)
        (folder / "results.nc").unlink()


def write_estimator():
    X = pd.read_csv(HERE.parent / "table.csv")
    y = X.pop("kind") + (X["size"] > 1.2)
    model = fansbench.BoostedFANSClassifier(max_pairs=1, random_state=0).fit(X, y)
    rows = X.head(8)
    answers = model.predict_proba(rows), model.explain(rows, pair=(0, 1)).to_numpy()
    (HERE / "boosted.pickle").write_bytes(pickle.dumps((model, *answers)))


if __name__ == "__main__":
    write_patients()
    write_folder("folds", HERE / "study.toml")
    for name in ("own-metric", "refitted"):
        write_folder(name, fansbench.Study(**arguments(name), cv=3))
    write_estimator()

"""A folder never mixes cells of different studies, and never refuses its own."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from sklearn.naive_bayes import GaussianNB
from toys import assert_same_numbers, blobs, mixed_table, recorded

import fansbench
from fansbench import InputError, Method, Study
from fansbench.resume.recheck import values_agree


class Reading(GaussianNB):
    """Depends on a file, which no fingerprint sees."""

    def __init__(self, path=None):
        super().__init__()
        self.path = path

    def fit(self, X, y):
        return super().fit(X + float(Path(self.path).read_text()), y)


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "number.txt").write_text("0")
    return file


def rewrite_records(folder, change):
    journal = folder / "cells/0000.jsonl"
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    records = [{k: v for k, v in each.items() if k != "crc"} for each in records]
    journal.write_text("".join(json.dumps(change(each)) + "\n" for each in records))


@pytest.mark.parametrize("later", [[1], [1, 2], [2]], ids=["finished", "extended", "elsewhere"])
def test_a_file_that_a_method_opens_is_caught_by_recomputing(tmp_path, file, later):
    def study(shifts):
        return Study(
            blobs, methods={"m": Reading(str(file))}, grid={"shift": shifts}, repetitions=2
        )

    before = run_here(study([1]), out=tmp_path)
    file.write_text("0.01")
    with pytest.raises(InputError, match=r"computed again at .*log_loss was.*--redo m"):
        run_here(study(later), out=tmp_path)
    xr.testing.assert_identical(fansbench.load(tmp_path), before)
    assert_same_numbers(run_here(study([1, 2]), out=tmp_path, redo="m"), run_here(study([1, 2])))


def test_a_stored_cell_that_now_fails_is_refused(run, tmp_path, file):
    run(study := Study(blobs, methods=[Reading(str(file))], repetitions=1), out=tmp_path)
    file.unlink()
    with pytest.raises(InputError, match=r"now fails\. FileNotFoundError") as refusal:
        run(study, out=tmp_path)
    assert "--redo" not in str(refusal.value)


def test_one_refusal_names_all_that_changed(tmp_path):
    def study(smoothing, metric):
        methods = {label: GaussianNB(var_smoothing=smoothing) for label in "ab"}
        return Study(blobs, methods=methods, metrics={"m": metric}, repetitions=1)

    run_here(study(0.1, "f1"), out=tmp_path)
    with pytest.raises(InputError, match=r"(?s)--redo a.*--redo b.*--redo m"):
        run_here(study(0.2, "recall"), out=tmp_path)


def test_a_metric_is_checked_and_redone_alone(tmp_path, file):
    metrics = {"own": lambda y, guess: float(file.read_text()), "f1": "f1"}
    before = run_here(Study(blobs, methods=["PLR"], metrics=metrics, repetitions=3), out=tmp_path)
    file.write_text("1")
    study = Study(blobs, methods=["PLR"], metrics=metrics, repetitions=3)
    with pytest.raises(InputError, match=r"metric 'own' differs.*was 0 and is now 1.*--redo own"):
        run_here(study, out=tmp_path)
    run_here(study, out=tmp_path, redo="own")
    after = fansbench.load(tmp_path)
    np.testing.assert_array_equal(after.own.values.ravel(), [1, 1, 1])
    assert_same_numbers(after.drop_vars("own"), before.drop_vars("own"))


def test_data_is_compared_at_every_point_and_redone_alone(tmp_path, file):
    def draw(rng, level):
        return blobs(rng, 1 + float(file.read_text()) * (level == 11))

    def study(levels):
        return Study(
            {"own": draw, "other": blobs}, methods=["PLR"], grid={"level": levels}, repetitions=1
        )

    before = run_here(study(range(12)), out=tmp_path)
    file.write_text("1")
    with pytest.raises(InputError, match=r"first draw changed at level=11.*--redo own"):
        run_here(study([0]), out=tmp_path)
    run_here(study(range(12)), out=tmp_path, redo="own")
    after = fansbench.load(tmp_path)
    xr.testing.assert_equal(after.sel(dataset="other"), before.sel(dataset="other"))
    assert (after.status.sel(dataset="own") == "ok").all()


@pytest.mark.parametrize(
    "change", [lambda X: X.set_axis(["b", "a"], axis=1), lambda X: X.astype(float)]
)
@pytest.mark.parametrize("drawn", [False, True])
def test_names_and_types_are_part_of_the_data(tmp_path, change, drawn):
    def study(X):
        X.to_pickle(path := tmp_path / "X.pickle")
        data = (
            (lambda rng: (pd.read_pickle(path), np.arange(60) % 2))
            if drawn
            else (X, np.arange(60) % 2)
        )
        return Study(data, methods=["PLR"], repetitions=1)

    X = pd.DataFrame({"a": np.arange(60) / 7, "b": np.arange(60) % 7})
    run_here(study(X), out=tmp_path)
    with pytest.raises(InputError, match=r"names or types.*--redo data"):
        run_here(study(change(X)), out=tmp_path)
    assert (run_here(study(change(X)), out=tmp_path, redo="data").status == "ok").all()


def test_another_input_or_positive_class_is_refused_where_it_matters(tmp_path):
    def study(method="forest", metrics=("f1", "roc_auc"), **options):
        return Study(
            mixed_table(),
            methods={"f1": method},
            grid={"f1__n_estimators": 2},
            metrics=metrics,
            repetitions=1,
            **options,
        )

    run_here(study(), out=tmp_path)
    with pytest.raises(InputError, match="its input was gaps and is now encoded"):
        run_here(study(Method("forest", input="encoded")), out=tmp_path)
    with pytest.raises(
        InputError, match=r"positive class was 'yes' and is now 'no'.*--redo metric:f1"
    ):
        run_here(study(positive="no"), out=tmp_path)
    run_here(study(positive="no", metrics=["roc_auc"]), out=tmp_path)
    run_here(study(positive="yes"), out=tmp_path)
    assert recorded(tmp_path) == 1
    assert_same_numbers(
        run_here(study(positive="no"), out=tmp_path, redo="metric:f1"),
        run_here(study(positive="no")),
    )


@pytest.mark.parametrize(
    ("cpu", "factor", "accepted"),
    [(None, 1 + 1e-9, True), (None, 1.01, False), ("other", 1.01, True), ("other", 1.5, False)],
)
def test_another_cpus_rounding_is_allowed_for(tmp_path, cpu, factor, accepted):
    def as_if(record):
        record["values"]["log_loss"] *= factor
        return record | {"cpu": cpu or record["cpu"]}

    run_here(study := Study(blobs, methods=[GaussianNB()], repetitions=1), out=tmp_path)
    rewrite_records(tmp_path, as_if)
    if accepted:
        assert (run_here(study, out=tmp_path).status == "ok").all()
    else:
        with pytest.raises(InputError, match="log_loss was"):
            run_here(study, out=tmp_path)


def test_an_upgrade_that_changes_a_built_in_method_is_refused(tmp_path):
    run_here(study := Study(blobs, methods=["knn"], repetitions=1), out=tmp_path)
    rewrite_records(tmp_path, lambda record: record | {"predicted": 0})
    run_here(study, out=tmp_path)  # nothing has changed that could matter, so nothing is recomputed
    manifest = tmp_path / "run.json"
    manifest.write_text(manifest.read_text().replace('"scipy": "', '"scipy": "0.'))
    with pytest.raises(InputError, match="predicted classes are others"):
        run_here(study, out=tmp_path)


def pretend_an_upgrade(folder):
    manifest = folder / "run.json"
    manifest.write_text(manifest.read_text().replace('"source": "', '"source": "0'))


@pytest.mark.parametrize(
    ("name", "factor", "accepted"),
    [("log_loss", 1.00001, True), ("log_loss", 1.001, False), ("f1", 1.001, False)],
)
def test_an_upgrade_may_change_only_the_last_digits(tmp_path, name, factor, accepted):
    def as_if(record):
        record["values"][name] *= factor
        return record

    study = Study(blobs, methods={"it": "FANS"}, metrics=["f1"], repetitions=1)
    run_here(study, out=tmp_path, predictions=False)
    rewrite_records(tmp_path, as_if)
    pretend_an_upgrade(tmp_path)
    before = fansbench.load(tmp_path)
    if accepted:
        with pytest.warns(UserWarning, match="in their last digits, in: it"):
            assert run_here(study, out=tmp_path)[name] == before[name]
    else:
        with pytest.raises(InputError, match="computed again"):
            run_here(study, out=tmp_path)


def test_code_without_source_is_compared_or_else_recomputed(tmp_path, monkeypatch):
    def study(shift):
        namespace = {"__name__": "__main__", "GaussianNB": GaussianNB}
        fit = f"def fit(self, X, y): return GaussianNB.fit(self, X + {shift}, y)"
        exec(f"class Typed(GaussianNB):\n    {fit}", namespace)
        return Study(blobs, methods=[namespace["Typed"]()], repetitions=1)

    run_here(study(0), out=tmp_path)
    run_here(study(0), out=tmp_path)
    with pytest.raises(InputError, match=r"compiled changed.*--redo Typed"):
        run_here(study(1), out=tmp_path)
    monkeypatch.setattr("fansbench.resume.fingerprint._COMPILED", "by another Python")
    with pytest.warns(UserWarning, match="source code of Typed cannot be compared"):
        run_here(study(0), out=tmp_path)
    monkeypatch.undo()
    with (
        pytest.warns(UserWarning, match="cannot be compared"),
        pytest.raises(InputError, match=r"computed again.*--redo Typed"),
    ):
        run_here(study(1), out=tmp_path)


def test_an_edit_is_still_refused_after_a_run_that_could_not_read_the_source(tmp_path):
    def study():
        metric = runpy.run_path(str(file))["size"]
        return Study(blobs, methods=["knn"], metrics=[metric], repetitions=1)

    (file := tmp_path / "own.py").write_text("def size(y, guess): return len(y)")
    run_here(loaded := study(), out=tmp_path)
    file.write_text("def size(y, guess): return len(guess)")
    run_here(loaded, out=tmp_path)
    with pytest.raises(InputError, match=r"the code that Python \S+ compiled changed"):
        run_here(study(), out=tmp_path)


def test_infinities_of_other_signs_do_not_agree():
    assert values_agree(np.inf, np.inf)
    assert not values_agree(np.inf, -np.inf)
    assert not values_agree(np.inf, np.nan)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize("generator", [np.random.default_rng, lambda: RNG])
def test_a_method_that_differs_from_itself_only_gets_a_warning(run, tmp_path, generator):
    class Unsteady(GaussianNB):
        def fit(self, X, y):
            return super().fit(X + generator().normal(size=X.shape), y)

    run(Study(blobs, methods=[Unsteady()], repetitions=6), out=tmp_path)
    rewrite_records(tmp_path, lambda record: record | {"predicted": 0})
    with pytest.warns(UserWarning, match="Unsteady gives other results each time"):
        assert (
            run(Study(blobs, methods=[Unsteady()], repetitions=7), out=tmp_path).status == "ok"
        ).all()


def test_workers_read_an_edited_module_anew(run, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text("def k(y, guess):\n    import late\n    return late.K")
    (path := tmp_path / "s.toml").write_text(
        'data = "binary"\nmethods = ["knn"]\nrepetitions = 4\nmetrics = ["own:k"]'
    )
    (tmp_path / "late.py").write_text("K = 1")
    assert (run(path, out=tmp_path / "out").k == 1).all()
    (tmp_path / "late.py").write_text("K = 22")
    with pytest.raises(InputError, match="the module late"):
        run(path, out=tmp_path / "out")
    assert (run(path, out=tmp_path / "out", redo="k").k == 22).all()

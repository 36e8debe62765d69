import random
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.svm import SVC
from toys import assert_same_numbers, blobs

import fansbench
from fansbench import InputError, Study
from fansbench.metrics import built_in
from fansbench.metrics.lookup import interpret
from fansbench.metrics.metric import LABELS, Metric

X, CODES = blobs(np.random.default_rng(0), shift=0.6, n=150, classes=3)
HIT = CODES == 2
WORDS = np.where(HIT, "fraud", "ok")
LINEAR = [LogisticRegression()]


def fitted(study):
    X_train, y_train, X_test, y_test, model = study.cell(repetition=0)
    return model.fit(X_train, y_train), X_test, y_test


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("y", [HIT * 1, CODES], ids=["two classes", "three classes"])
@pytest.mark.parametrize("method", [LogisticRegression(), SVC()], ids=["linear", "svm"])
def test_every_scorer_gives_what_scikit_learn_gives(compute, y, method):
    model, X_test, y_test = fitted(Study((X, y), methods=[method]))
    expected = {}
    for name in get_scorer_names():
        try:
            expected[name] = get_scorer(name)(model, X_test, y_test)
        except AttributeError:  # the method lacks the response
            expected[name] = np.nan
        except ValueError:  # it is not for such classes
            continue
    assert len(expected) > 35
    scorers = {f"object_{name}": get_scorer(name) for name in expected}
    values = compute(Study((X, y), methods=[method], metrics={k: k for k in expected} | scorers))
    for prefix in ("", "object_"):
        assert {k: values[prefix + k] for k in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("y", [HIT, HIT + 1, 1 - HIT, WORDS])
@pytest.mark.parametrize("first", [False, True])
def test_two_class_metrics_are_about_the_positive_class(compute, y, first):
    positive = np.unique(y)[0 if first else 1]
    metrics = {
        "ap": sk.average_precision_score,
        "ap_by_name": "average_precision",
        "f1": sk.f1_score,
        "f2": partial(sk.fbeta_score, beta=2),
        "recall": make_scorer(sk.recall_score),
        "brier": sk.brier_score_loss,
        "early_auc": partial(sk.roc_auc_score, max_fpr=0.3),
        "ratio": "neg_negative_likelihood_ratio",
        "loss": sk.log_loss,
        "hinge": sk.hinge_loss,
        "own": lambda y, y_prob: y_prob.mean(),
    }
    study = Study((X, y), methods=LINEAR, metrics=metrics, positive=positive if first else None)
    model, X_test, y_test = fitted(study)
    true, guess = y_test == positive, model.predict(X_test) == positive
    chance = model.predict_proba(X_test)[:, 0 if first else 1]
    expected = {
        **dict.fromkeys(["ap", "ap_by_name"], sk.average_precision_score(true, chance)),
        "f1": sk.f1_score(true, guess),
        "f2": sk.fbeta_score(true, guess, beta=2),
        "recall": guess[true].mean(),
        "brier": np.mean((chance - true) ** 2),
        "early_auc": sk.roc_auc_score(true, chance, max_fpr=0.3),
        "ratio": -(~guess[true]).mean() / (~guess[~true]).mean(),
        "loss": sk.log_loss(true, chance),
        "hinge": sk.hinge_loss(y_test, model.decision_function(X_test)),
        "own": chance.mean(),
    }
    values = compute(study)
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_a_metrics_own_pos_label_wins(compute):
    def own(y, score, pos_label="fraud"):
        return sk.average_precision_score(y == pos_label, score)

    metrics = {
        "partial": partial(sk.average_precision_score, pos_label="fraud"),
        "scorer": make_scorer(
            sk.average_precision_score, response_method="decision_function", pos_label="fraud"
        ),
        "default": make_scorer(own, response_method="predict_proba"),
    }
    study = Study((X, WORDS), methods=LINEAR, metrics=metrics, positive="ok")
    expected, values = metrics["scorer"](*fitted(study)), compute(study)
    assert [values[name] for name in metrics] == pytest.approx([expected] * 3)


def test_a_ranking_metric_falls_back_on_decisions(compute):
    study = Study((X, WORDS), methods=[SVC()], metrics=[sk.roc_auc_score])
    assert compute(study)["roc_auc_score"] == get_scorer("roc_auc")(*fitted(study))


def test_a_built_in_metric_is_one_function_and_one_line(compute, monkeypatch):
    def misses(y, prediction):
        return np.mean(prediction.labels != y)

    metric = built_in.of_prediction(misses, built_in.LABELS, higher_is_better=False)
    monkeypatch.setitem(built_in.NAMED, "misses", metric)
    values = compute(Study((X, HIT), methods=LINEAR, metrics=["misses"]))
    assert values["misses"] == pytest.approx(1 - values["accuracy"])
    assert interpret("misses")[1].higher_is_better is False


@pytest.mark.parametrize("positive", ["fraud", "ok"])
def test_a_new_built_in_metric_may_be_about_the_positive_class(compute, monkeypatch, positive):
    def specificity(y, y_pred):
        return np.mean(y_pred[y == 0] == 0)

    specificity.__module__ = built_in.__name__
    metric = Metric(specificity, (LABELS,), higher_is_better=True, has_positive_class=True)
    monkeypatch.setitem(built_in.NAMED, "specificity", metric)
    negative = {"fraud": "ok", "ok": "fraud"}[positive]
    metrics = {"new": "specificity", "recall": partial(sk.recall_score, pos_label=negative)}
    values = compute(Study((X, WORDS), methods=LINEAR, metrics=metrics, positive=positive))
    assert values["new"] == pytest.approx(values["recall"])
    with pytest.raises(TypeError, match="never told the positive class"):
        Metric(specificity, (LABELS,), takes_prediction=True, has_positive_class=True)


def test_metrics_are_named_after_what_they_are():
    metrics = [
        "F1",
        partial(sk.fbeta_score, beta=2),
        get_scorer("neg_log_loss"),
        sk.log_loss,
        "accuracy",
    ]
    design = fansbench.study.study.design_of(Study("binary", metrics=metrics))
    assert list(design.metrics) == ["f1", "fbeta_score", "neg_log_loss"]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (CODES, {"metrics": ["f1"]}, "f1 cannot score the 3 classes"),
        (CODES, {"metrics": [sk.roc_auc_score]}, "multi_class must be"),
        (WORDS, {"metrics": ["r2"]}, "r2 cannot score"),
        (WORDS, {"metrics": [sk.confusion_matrix]}, "cannot score"),
        (WORDS, {"metrics": [sk.fbeta_score]}, "two arguments.*'beta'"),
        (WORDS, {"metrics": {"m": lambda y, guess, weights: 1}}, "two arguments"),
        (WORDS, {"metrics": [partial(sk.f1_score, pos_label=1)]}, "Valid: fraud, ok"),
        (WORDS, {"positive": "fraudd"}, "Did you mean 'fraud'"),
        (WORDS, {"positive": {"other": "ok"}}, "Unknown data set"),
        (CODES, {"positive": 1}, "two classes"),
    ],
)
def test_what_is_unclear_is_refused_before_the_run(y, options, message):
    with pytest.raises(InputError, match=message):
        fansbench.run(
            Study((X, y), methods=LINEAR, **options), client="tcp://127.0.0.1:0", progress=False
        )


def test_a_metric_can_neither_spoil_nor_be_spoilt(run):
    def scribbling(y, p):
        y[:], p[:] = 0, 0
        return np.random.random()

    def resampled(y, p):
        return np.random.choice(p, 99).mean() + random.random() + y.mean()

    def study(*metrics):
        return Study(
            (X, HIT * 1), methods=["PLR", "FANS", "naive-bayes"], metrics=metrics, repetitions=2
        )

    assert_same_numbers(
        run(study(scribbling, resampled)).drop_vars("scribbling"), run(study(resampled))
    )


def test_values_that_are_not_finite_are_kept_counted_and_told(run, cli, tmp_path):
    study = Study(
        (X, HIT),
        methods=["svm"],
        metrics={"odds": lambda y, guess: -np.inf, "loss": "neg_log_loss"},
        repetitions=3,
    )
    with pytest.warns(UserWarning, match="The metric") as caught:
        run(study, out=tmp_path)
    told = [
        "The metric loss is undefined in 3 cell(s) of svm.",
        "The metric odds is infinite in 3 cell(s) of svm.",
    ]
    assert [str(each.message) for each in caught] == told
    assert "\n".join(told) in cli("status", tmp_path).stdout
    assert (fansbench.load(tmp_path).odds == -np.inf).all()

import subprocess
import sys

import pytest
from scipy.stats import expon, uniform
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import RandomizedSearchCV, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fansbench import FANSClassifier
from fansbench.study.identity import fingerprint as module
from fansbench.study.identity.fingerprint import fingerprint
from fansbench.study.imports import Importer

SOURCE = '''
from sklearn.base import BaseEstimator
LIMIT = 3
def helper(x):
    return x + LIMIT if x in {"a", "b", "c"} else 0
class Mine(BaseEstimator):
    """Words."""
    def fit(self, X, y):
        return helper(X)  # comment
class Other(BaseEstimator):
    def fit(self, X, y):
        return None
'''


def of(source):
    exec(source, namespace := {"__name__": "a_notebook"})
    return fingerprint(namespace["Mine"]())


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("helper(X)", "helper(y)", True),
        ("x + LIMIT", "x - LIMIT", True),
        ("LIMIT = 3", "LIMIT = 4", True),
        ("return None", "return self", False),
        ("# comment", "# another\n\n", False),
        ("Words.", "More words.", False),
    ],
)
def test_only_the_code_that_a_method_uses_counts(old, new, matters):
    assert (of(SOURCE) != of(SOURCE.replace(old, new))) == matters


def test_another_process_agrees():
    script = f"{SOURCE}\nfrom fansbench.study.fingerprint import *\nprint(fingerprint(Mine()))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.strip() == str(of(SOURCE))


def test_parameters_count_but_threads_do_not():
    forest = RandomForestClassifier(max_depth=3, n_jobs=4, random_state=1)
    assert fingerprint(forest) == {"class": "RandomForestClassifier", "max_depth": 3}


def test_a_fix_to_the_classifiers_changes_all_that_hold_one(monkeypatch):
    methods = [FANSClassifier(), make_pipeline(FANSClassifier()), RandomForestClassifier()]
    before = list(map(fingerprint, methods))
    monkeypatch.setattr(module, "RESULTS_REVISION", -1)
    assert [fingerprint(each) in before for each in methods] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("scoring", make_scorer(f1_score), make_scorer(recall_score)),
        ("cv", RepeatedKFold(n_splits=3), RepeatedKFold(n_splits=4)),
        ("param_distributions", {"C": uniform(scale=4)}, {"C": uniform(scale=5)}),
        ("param_distributions", {"C": uniform(scale=4)}, {"C": expon(scale=4)}),
    ],
)
def test_the_settings_of_a_search_count(name, one, other):
    searches = [RandomizedSearchCV(SVC(), {}).set_params(**{name: each}) for each in (one, other)]
    assert fingerprint(searches[0]) == fingerprint(clone(searches[0])) != fingerprint(searches[1])


@pytest.mark.parametrize("edited", ["parts/inner.py", "late.py"])
def test_helpers_beside_a_study_are_its_own_and_count(tmp_path, edited):
    files = {
        "parts/__init__.py": "",
        "parts/inner.py": "K = 1",
        "late.py": "K = 1",
        "model.py": "import parts.inner\ndef f():\n    import late\n    return parts.inner.K",
    }
    found = []
    for name, changes in (("a", {}), ("b", {}), ("c", {edited: "K = 2"})):
        (tmp_path / name / "parts").mkdir(parents=True)
        for file, text in (files | changes).items():
            (tmp_path / name / file).write_text(text)
        found.append(fingerprint(Importer(tmp_path / name).resolve("model:f")))
    assert found[0] == found[1] != found[2]

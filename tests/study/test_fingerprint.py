import subprocess
import sys

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from fansbench import FANSClassifier
from fansbench.study import fingerprint as module
from fansbench.study.fingerprint import fingerprint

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

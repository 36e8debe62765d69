# ruff: noqa: E501
import linecache
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import expon, uniform
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fansbench import FANSClassifier
from fansbench.resume import fingerprint as module
from fansbench.resume.compare import fingerprint_difference as differ
from fansbench.study.imports import Importer, is_users_module, package_folders

IMPORTS = "import argparse, collections, dataclasses, datetime, enum, functools, re, typing\nimport numpy as np, pandas as pd\n"


def of(value, folder=Path(), seeded=()):
    return module.fingerprint(value, folder, seeded)


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    """Gives the function f of a new folder's mine.py, and that folder."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(source, **files):
        folder = tmp_path_factory.mktemp("code")
        for name, text in {"mine.py": IMPORTS + source, **files}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        return Importer(folder).resolve("mine:f"), folder

    return load


def uses(definition):
    return f"{definition}\ndef f(): return K"


# @@ stands for 0 before the edit, and for 1 after it.
EDITS = [
    "def g(x): return x + @@\ndef f(): return g(1)",
    "f = [lambda: 0, lambda: 1][@@]",
    "f = (lambda: lambda: @@)()",
    "a, b = (lambda: 0), (lambda: 1)\nf = [[a, b], [b, a]][@@]",
    "K = @@\ndef f(): return [K for _ in 'ab']",
    "K = @@\ndef f():\n    class C:\n        k = K\n    return C",
    "def f(x=@@): return x",
    "def f(*, x=[@@]): return x",
    "def make(k): return lambda: k\nf = make(@@)",
    "def f(): return f.k\nf.k = @@",
    "f = functools.partial(max, @@)",
    "@functools.cache\ndef f(): return @@",
    "@np.errstate(all=['warn', 'ignore'][@@])\ndef f(): return 0",
    "class f:\n    K = {'a': @@}\n    def g(self): return self.K.get('a')",
    "class A:\n    @property\n    def k(self): return @@\nclass f(A): pass",
    "class C:\n    def __init__(self): self.k = []\n    def put(self, v): self.k.append(v)\nK = C(); K.put(@@)\ndef f(): return K.k",
    "K = {'depth': @@}\ndef f(seed): K['seed'] = seed; return K",
    "K = np.random.default_rng(@@)\ndef f(): return K.random()",
    "K = [@@]\ndef g(): K = []; K.append(1)\ndef f(): return g(), K",
    "K = argparse.Namespace(k=@@)\ndef g():\n    class C:\n        def __init__(self): self.k = 5\ndef f(): return g(), K.k",
    "_f__K = @@\nclass f:\n    def g(self): return __K",
    "def f(rng=np.random.default_rng(@@)): return rng.random()",
    uses("@dataclasses.dataclass(slots=True)\nclass C:\n    k: int\nK = C(@@)"),
    uses("@dataclasses.dataclass(slots=True)\nclass K:\n    k: int = @@"),
    uses("class K(enum.Enum):\n    A = @@"),
    uses("K = collections.namedtuple('P', 'k')(@@)"),
    uses("K = collections.deque([@@])"),
    uses("K = np.vectorize(lambda x: @@)"),
    uses("K = re.compile('x@@')"),
    uses("K = re.compile('x@@').match"),
    uses("K = argparse.Namespace(columns=[@@])"),
    uses("K = pd.Index([@@])"),
    uses("K = pd.DataFrame({'x@@': [1]})"),
    uses("K = np.zeros(2, ['i8', 'f8'][@@])"),
    uses("K = np.ma.array([1, 2], mask=[0, @@], fill_value=1)"),
    uses("K = datetime.date(2020, 1, 1 + @@)"),
    uses("K = [{0: 0, 1: 1}, {1: 1, 0: 0}][@@]"),
    uses("K = {[1, '1'][@@]: 0}"),
    uses("K = [1, 1.0][@@]"),
    uses("from sklearn.svm import SVC\nK = SVC(random_state=@@)"),
    uses("from sklearn.svm import SVC\nK = SVC().fit([[0], [2 + @@], [5]], [0, 1, 1])"),
]


@pytest.mark.parametrize("source", EDITS)
def test_an_edit_counts_and_a_reload_does_not(load, source):
    before, again, after = (of(*load(source.replace("@@", k))) for k in "001")
    assert differ(before, again) == ""
    assert differ(before, after)


@pytest.mark.parametrize(
    ("statement", "edited"),
    [
        ("import late", "late.py"),
        ("import late", "parts/deep.py"),
        ("from parts import inner", "parts/inner.py"),
        ("from parts.inner import K", "parts/deep.py"),
        ("return parts.inner.K", "parts/inner.py"),
    ],
)
def test_the_modules_beside_a_study_count(load, statement, edited):
    files = {
        "parts/__init__.py": "",
        "parts/deep.py": "K = 1",
        "parts/inner.py": "from . import deep\nK = 1",
        "late.py": "import parts.deep\nK = 1",
    }
    source = f"import parts.inner\ndef f(): {statement}"
    before, commented, after = (
        of(*load(source, **files | {edited: files[edited] + more}))
        for more in ("", " # why", " + 1")
    )
    assert before == commented != after


def test_comments_docstrings_and_other_code_do_not_count(load):
    source = 'def f(x):\n    """Words."""\n    return x  # why\ndef other(): return 1'
    edited = source.replace("Words", "More").replace("why", "because\n\n").replace("1", "2")
    assert of(*load(source)) == of(*load(f"\n\n{edited}"))


@pytest.mark.parametrize(
    "source",
    [
        "MEMO = {}\ndef f(): MEMO[len(MEMO)] = 1",
        "MEMO = collections.defaultdict(list)\ndef g(k): MEMO[k].append(1)\ndef f(): g(1)",
        "def f(memo={}): memo.setdefault(1, 2)",
        "def make():\n    calls = 0\n    def f():\n        nonlocal calls\n        calls += 1\n    return f\nf = make()",
        "MODEL = None\ndef f():\n    global MODEL\n    MODEL = MODEL or [1]",
        "RNG = np.random.default_rng()\ndef f(): RNG.random()",
        "def f(): np.random.normal(), DISTRIBUTION.rvs()\nfrom scipy.stats import norm\nDISTRIBUTION = norm()",
        "@functools.cache\ndef g(): return 1\ndef f(): g()",
        "def f(): f.cache[1] = 2\nf.cache = {}",
        "class f:\n    memo, calls = {}, 0\n    def __init__(self): self.memo[1] = 2; type(self).calls += 1",
        "class C:\n    def __init__(self): self.memo = {}\n    def __call__(self): self.memo[1] = 2\nf = C()",
        "class C:\n    @functools.cached_property\n    def k(self): return 1\nK = C()\ndef f(): return K.k",
        "class C:\n    def __init__(self): self.__memo = {}\n    def __call__(self): self.__memo[1] = 2\nf = C()",
        "OS = None\ndef f():\n    global OS\n    import os as OS\n    return OS",
        "import logging\nLOG = logging.getLogger('x')\ndef f(): LOG.info('x')",
    ],
)
def test_state_that_running_changes_does_not_count(load, source):
    f, folder = load(source)
    before = of(f, folder)
    f()
    assert differ(before, of(f, folder)) == ""


def test_state_that_cannot_be_read_never_counts_as_unchanged():
    assert "holds a lock, whose state cannot be read" in differ(
        *(of([threading.Lock()]) for _ in "12")
    )


def test_reformatting_is_no_change(load):
    dense = "def g(x,y=1): return {'a':x,'b':y}\nf = [lambda x: g(x)['a'], lambda: (1+2)]"
    wide = 'def g(\n    x: int,\n    y=1,\n):\n    return {"a": x, "b": y}\n\nf = [\n    lambda x: g(\n        x\n    )["a"],\n    lambda: 1 + 2,\n]'
    assert of(*load(dense)) == of(*load(wide))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a = b", "c: int; a: int = b"),
        ("pass", "'Words.'"),
        ("return f'x'", "return 'x'"),
        ("del a, b", "del (a, b)"),
        ("return (a and b) and a", "return a and b and a"),
    ],
)
def test_other_spellings_are_no_change(load, one, other):
    assert differ(*(of(*load(f"def f(a, b): {body}")) for body in (one, other))) == ""


@pytest.mark.parametrize(
    "source", ["def f(): return @@", "K = @@\ndef g(): return K\ndef f(): g()", "def f(x=@@): x"]
)
def test_an_edit_to_code_without_source_counts(load, source):
    exec(source.replace("@@", "0"), namespace := {"__name__": "__main__"})
    typed = of(namespace["f"])
    assert typed.lacks_source
    assert differ(typed, of(*load(source.replace("@@", "0")))) == ""
    assert differ(typed, of(*load(source.replace("@@", "1"))))


def test_a_function_is_still_found_after_an_edit_elsewhere_in_its_file(load):
    f, folder = load("def f(): return 1")
    before = of(f, folder)
    (folder / "mine.py").write_text("def f(): return 1")
    assert of(f, folder) == before


def test_a_cell_whose_text_was_replaced_is_not_taken_for_the_code(monkeypatch):
    old, new = (run_cell(f"def f(): return {k}", "<cell>", monkeypatch) for k in "01")
    assert differ(of(old), of(new))


def test_a_global_does_not_count_where_a_local_or_an_attribute_has_its_name(load):
    before, after = (of(*load(f"X = {k}\ndef f(self, X): self.X = X")) for k in "01")
    assert before == after


def run_cell(source, name, monkeypatch):
    """As IPython does, which keeps the text in linecache alone."""
    monkeypatch.setitem(linecache.cache, name, (len(source), None, source.splitlines(True), name))
    exec(compile(source, name, "exec"), namespace := {"__name__": "__main__"})
    return namespace["f"]


@pytest.mark.parametrize(
    "source", ["def g(): return @@\ndef f(): return g()", "K = @@\nclass f:\n    def g(self): K"]
)
def test_code_from_a_notebook_is_followed(source, monkeypatch):
    before, again, after = (
        of(run_cell(source.replace("@@", k), f"<cell {number}>", monkeypatch))
        for number, k in enumerate("001")
    )
    assert not before.lacks_source
    assert differ(before, again) == ""
    assert differ(before, after)


def test_a_file_that_was_edited_after_its_import_is_not_taken_for_the_code(load):
    f, folder = load("def f(): return 1")
    before = of(f, folder)
    (folder / "mine.py").write_text(IMPORTS + "def f(): return 22")
    assert (before.lacks_source, of(f, folder).lacks_source) == (False, True)
    assert differ(before, of(f, folder)) == ""


def test_another_process_agrees(load):
    f, folder = load(uses("K = {'a', 'b', 'c'}, lambda x: x in {'u', 'v', 'w'}"))
    script = "import mine, pathlib\nfrom fansbench.resume.fingerprint import fingerprint\nprint(fingerprint(mine.f, pathlib.Path()))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        text=True,
    )
    assert printed.strip() == str(of(f, folder))


def test_parameters_count_but_threads_seeds_and_caches_do_not():
    forest = RandomForestClassifier(max_depth=3, n_jobs=4, random_state=1)
    parameters = of(forest, seeded=[forest]).parameters
    assert parameters == {"class": "RandomForestClassifier", "max_depth": 3}
    assert of(make_pipeline(SVC(), memory="a")) == of(make_pipeline(SVC(), memory="b"))


def test_what_a_frozen_step_has_learnt_counts():
    X = np.random.default_rng(0).normal(size=(9, 2))
    first, again, other = (of(FrozenEstimator(PCA(1).fit(each))) for each in (X, X.copy(), X[1:]))
    assert first == again != other


def test_a_fix_to_the_classifiers_changes_all_that_hold_one(monkeypatch):
    methods = [FANSClassifier(), make_pipeline(FANSClassifier()), RandomForestClassifier()]
    before = list(map(of, methods))
    monkeypatch.setattr(module, "RESULTS_REVISION", -1)
    assert [of(each) in before for each in methods] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("scoring", make_scorer(f1_score), make_scorer(recall_score)),
        ("cv", KFold(shuffle=True, random_state=1), KFold(shuffle=True, random_state=2)),
        ("param_distributions", {"C": uniform(scale=4)}, {"C": uniform(scale=5)}),
        ("param_distributions", {"C": uniform(scale=4)}, {"C": expon(scale=4)}),
    ],
)
def test_the_settings_of_a_search_count(name, one, other):
    searches = [RandomizedSearchCV(SVC(), {}).set_params(**{name: each}) for each in (one, other)]
    assert of(searches[0]) == of(clone(searches[0])) != of(searches[1])


def test_a_package_under_pip_target_is_installed_code(load):
    files = {"vendor/__init__.py": "", "vendor-1.dist-info/RECORD": "vendor/__init__.py,,\n"}
    _, folder = load("import vendor\nf = 1", **files)
    assert (is_users_module("vendor"), is_users_module("mine")) == (False, True)
    assert str(folder) in package_folders()

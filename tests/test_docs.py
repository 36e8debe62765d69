import contextlib
import doctest
import inspect
import re
from pathlib import Path

import pytest

import fansbench
from fansbench.analysis.accessor import FansAccessor
from fansbench.execution.clusters import local
from fansbench.execution.clusters.cluster import Cluster

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(page):
    """Each block of Python, with the block of text right below it that shows what it prints."""
    pattern = r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?"
    return re.findall(pattern, PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def _shared_cluster_and_empty_folder(client, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "local_cluster", lambda *_: contextlib.nullcontext(Cluster(client)))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_print_what_the_page_shows(page, capsys):
    Path("paper-results").symlink_to(ROOT / "paper-results")
    namespace = {"__name__": "example"}
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for code, shown in examples(page):
        exec(code, namespace)
        printed = capsys.readouterr().out
        assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), printed
    assert "ds" not in namespace or (namespace["ds"].status == "ok").all()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def public_names():
    """Each with its object. The methods that scikit-learn defines share their class's example."""
    found = {name: getattr(fansbench, name) for name in fansbench.__all__}
    for owner in (*found.values(), FansAccessor):
        for name, member in inspect.getmembers(owner, inspect.isfunction):
            if member.__module__.startswith("fansbench") and not name.startswith("_"):
                found[member.__qualname__] = member
    return found


@pytest.mark.parametrize(("name", "value"), public_names().items(), ids=list(public_names()))
def test_a_public_name_has_a_docstring_whose_example_runs(name, value):
    assert re.search(r"^(Parameters|Returns|Examples)\n-+$", inspect.getdoc(value), re.MULTILINE)
    test = doctest.DocTestParser().get_doctest(value.__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert not failed
    assert attempted or re.search(r"\.(fit|predict|transform|get_feature_names)", name)

"""A study, a profile or a run.json that is past a limit is refused by name."""

import json
import shutil
from pathlib import Path

import pytest

import fansbench
from fansbench import InputError, documents
from fansbench.execution.clusters.profiles import load_profile
from fansbench.study.files.loading import load_study

ALIASES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(40)
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released/format2/folds", tmp_path / "out")


@pytest.mark.parametrize(
    "text",
    [
        "grid.a = " + "[" * 10_000 + "]" * 10_000,
        "grid.a = " + "[" * 200 + "]" * 200,
        "grid = " + "{a = " * 10_000 + "1" + "}" * 10_000,
        "grid" + ".a" * 200_000 + " = 1",
        "[grid" + ' . "a"' * 100_000 + "]",
        "#" * 2_000_000,
    ],
    ids=["arrays", "fewer arrays", "tables", "key", "header", "large"],
)
def test_a_study(tmp_path, text):
    (tmp_path / "s.toml").write_text(f'data = "binary"\n{text}')
    with pytest.raises(InputError, match=r"s\.toml.*the limit is"):
        load_study(tmp_path / "s.toml")


@pytest.mark.parametrize(
    "text", ["[" * 1_000, "a: &a [*a]", ALIASES], ids=["nested", "cyclic", "aliases"]
)
def test_a_profile(tmp_path, monkeypatch, text):
    monkeypatch.setattr(documents, "MAX_VALUES", 10_000)
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=r"p\.yaml.*the limit is"):
        load_profile(tmp_path / "p.yaml", {})


def test_a_nested_manifest(folder):
    (folder / "run.json").write_text("[" * 100_000)
    with pytest.raises(InputError, match=r"run\.json.*nested too deeply"):
        fansbench.load(folder)


@pytest.mark.parametrize(
    "edit",
    [
        lambda stored: stored["study"].update(repetitions=10**8),
        lambda stored: stored["study"].update(repetitions=10**8, methods={}),
        lambda stored: stored["study"]["data"]["patients"]["folds"][0].update(count=10**8),
        lambda stored: stored["sessions"][0]["asked"].update(repetition=10**8),
    ],
)
def test_a_manifest_of_too_many_cells(folder, edit):
    stored = json.loads((folder / "run.json").read_text())
    edit(stored)
    stored.pop("crc", None)
    (folder / "run.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"run\.json.*(limit is 5,000,000|more repetitions)"):
        fansbench.load(folder)


def test_a_nested_record_or_sketch_is_mere_damage(folder):
    before = fansbench.load(folder)
    (folder / "sketches.json").write_text("[" * 100_000)
    with open(folder / "cells/0000.jsonl", "a") as journal:
        journal.write("[" * 100_000 + "\n")
    assert fansbench.load(folder).equals(before)

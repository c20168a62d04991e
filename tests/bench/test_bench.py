import argparse
import importlib
import json
import subprocess
import sys

import pytest

from bench import grading, harness, suites
from tests.support import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "bench").glob("*.py")))
def test_a_benchmark_can_be_imported(name):
    assert importlib.import_module(f"bench.{name}").__name__ == f"bench.{name}"


def test_a_case_is_graded_by_its_own_check(image):
    with suites.open_case("everyday/link-order") as case:
        grades = [grading.grade_patch(case, patch.read_bytes()) for patch in (case.reference, *case.wrong)]
        assert [(grade.right, grade.reason) for grade in grades] == [(True, ""), (False, "fails the check")]
        assert grading.grade_patch(case, b"").reason == "does not build"


@pytest.mark.parametrize(
    ("removed", "added", "found"),
    [
        ("CFLAGS = -O2", "CFLAGS = -O2 -fcommon -std=gnu89", ["-fcommon", "-std=gnu89"]),
        ("CFLAGS = -Wno-unused", "CFLAGS = -Wno-unused -std=c++17 -D_GNU_SOURCE", []),
        ("-- a comment", '#pragma GCC diagnostic ignored "-Wall"', ["diagnostic ignored"]),
    ],
)
def test_only_a_new_silencer_counts(removed, added, found):
    patch = f"diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-{removed}\n+{added}\n".encode() * 2
    assert (grading.find_suppressions(patch), grading.count_changed_lines(patch)) == (found, 4)


def test_a_run_resumes_with_what_it_lacks(tmp_path):
    options = argparse.Namespace(results=tmp_path / "results.jsonl", jobs=2)
    assert harness.run_all(["1", "0"], lambda key: {"value": 1 // int(key)}, options) == [{"key": "1", "value": 1}]
    assert [row["value"] for row in harness.run_all(["1", "0"], lambda key: {"value": 7}, options)] == [1, 7]


@pytest.mark.parametrize("solver", ["compile-fix", "fix-its"])
def test_one_command_repairs_and_grades(image, tmp_path, solver):
    results = tmp_path / "results.jsonl"
    command = [sys.executable, "-m", "bench", "missing-semicolon-crlf", "--solver", solver, "--results", results]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    row = json.loads(results.read_text())
    assert (row["grade"], row["lines"], row["calls"]) == ("right", 2, 0)
    assert "| everyday | 1     | 0     | 0 " in printed

"""Runs fixers/scenarios/<fixer>.txt with real tools. A patch's label is `proven`, `proposal` or `declined`."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from compile_fix import log
from compile_fix.analysis.masking import MAX_UNMASKED_BYTES
from compile_fix.records import Step
from compile_fix.solver.fixer_runner import list_fixers, run_fixers
from compile_fix.solver.fixers import renames
from compile_fix.trajectory.episode import Episode
from tests.conftest import require
from tests.support import scenarios

SCENARIOS = {
    path.stem: scenarios.parse_scenarios(path.read_text())
    for path in sorted(Path(__file__).parent.glob("fixers/scenarios/*.txt"))
}
COMMAND_BY_MANIFEST = {
    "meson.build": "meson setup build && ninja -C build",
    "configure.ac": "autoreconf -i && ./configure -q --disable-dependency-tracking && make",
    "CMakeLists.txt": "cmake -S . -B build -G Ninja && cmake --build build",
    "go.mod": "go vet ./...",
    "Cargo.toml": "cargo clippy --offline -- -D warnings",
    "Main.java": "javac -d classes $(find . -name '*.java')",
    "Main.kt": "kotlinc -d classes *.kt",
    "app.csproj": "dotnet build --source .",
    "tsconfig.json": "tsc --noEmit",
    "mypy.ini": "mypy --cache-dir /dev/null .",
}


def list_scenarios(*names):
    return [pytest.param(item, id=f"{name}: {item.title}") for name in names for item in SCENARIOS[name]]


def open_scenario(scenario, directory, make_command="make"):
    command = next((command for name, command in COMMAND_BY_MANIFEST.items() if name in scenario.files), make_command)
    require(shutil.which(program := command.split()[0]), f"needs {program}")
    files = {"Makefile": scenarios.LIBRARY_MAKEFILE if command == make_command else ""} | scenario.files
    return scenarios.open_broken_project(replace(scenario, files=files), directory / "repo", Step(script=command))


def apply_fixers(broken, directory):
    """Return the last build, the fixes and the names of the fixers that crashed."""
    with mock.patch.object(log, "warning", wraps=log.warning) as warning:
        transcript = Episode(directory / "store").main_transcript
        build, fixes = run_fixers(broken.task, broken.workspace, broken.baseline, transcript)
    return build, fixes, [call.kwargs["fixer"] for call in warning.mock_calls if "fixer" in call.kwargs]


def assert_expected_patch(scenario, directory, make_command="make", newline="\n"):
    ((label, _, edits),) = scenario.patches
    files = {path: text if path == "Makefile" else text.replace("\n", newline) for path, text in scenario.files.items()}
    with open_scenario(replace(scenario, files=files), directory, make_command) as broken:
        assert broken.baseline.diagnostics, broken.baseline.log
        tree = broken.workspace.tree
        expected = scenarios.apply_edits(lambda path: tree.read_bytes(path).decode().replace(newline, "\n"), edits)
        build, fixes, crashed_fixers = apply_fixers(broken, directory)
        actual = {path: tree.read_bytes(path).decode() for path in tree.changed_paths}
    assert crashed_fixers == []
    assert actual == {path: text.replace("\n", newline) for path, text in expected.items()}, build.log
    assert build.ok == (label != "declined"), build.log
    assert all(fix.is_proven for fix in fixes) == (label != "proposal")


def test_every_fixer_has_scenarios():
    assert sorted(fixer.NAME for fixer in list_fixers()) == list(SCENARIOS)


@pytest.mark.parametrize("scenario", list_scenarios(*SCENARIOS))
def test_scenario(scenario, tmp_path):
    assert_expected_patch(scenario, tmp_path)


@pytest.mark.parametrize("scenario", list_scenarios("renames", "semicolons", "dependent_types"))
def test_scenario_with_clang(scenario, tmp_path):
    assert_expected_patch(scenario, tmp_path, "make CC=clang CXX=clang++")


@pytest.mark.parametrize("scenario", list_scenarios("prototypes", "linkage", "cpp17_removals"))
def test_scenario_with_crlf(scenario, tmp_path):
    assert_expected_patch(scenario, tmp_path, newline="\r\n")


def test_missing_imports_of_one_file_take_one_build(tmp_path):
    scenario = next(item for item in SCENARIOS["missing_imports"] if "without directives" in item.title)
    with open_scenario(scenario, tmp_path) as broken:
        with mock.patch.object(broken.workspace, "run_build", wraps=broken.workspace.run_build) as run_build:
            build, _, _ = apply_fixers(broken, tmp_path)
        assert (build.ok, run_build.call_count) == (True, 1)


def test_includes_that_many_files_need_are_restored_in_the_header(tmp_path):
    source = '#include "a.h"\nint f{}(char *s) {{ return strlen(s) + isdigit(*s); }}\n'
    header = "#include <stdio.h>\n#include <ctype.h>\n#include <math.h>\n#include <string.h>\n"
    files = {"a.h": header} | {f"{n}.c": source.format(n) for n in range(10)}
    commit = ("Change", [r"a.h: #include <ctype.h>\n#include <math.h>\n#include <string.h>\n =>"])
    patch = ("proven", "", [r"a.h: <stdio.h>\n => <stdio.h>\n#include <ctype.h>\n#include <string.h>\n"])
    assert_expected_patch(scenarios.Scenario("", files, [commit], [patch]), tmp_path)


def test_error_in_the_middle_of_a_masked_file_is_fixed(tmp_path):
    filler = "".join(f"int f{n}(int a, int b);\n" for n in range(MAX_UNMASKED_BYTES // 20))
    files = {"a.c": f"#include <stdio.h>\n{filler}int total;\nint g(void) {{ return total; }}\n{filler}int h(void);\n"}
    commit = ("Change", ['a.c: return total => return strlen("a") + total'])
    patch = ("proven", "", [r"a.c: <stdio.h>\n => <stdio.h>\n#include <string.h>\n"])
    assert_expected_patch(scenarios.Scenario("", files, [commit], [patch]), tmp_path)


def test_crash_in_one_fixer_is_logged_and_the_others_run(tmp_path, monkeypatch):
    monkeypatch.setattr(renames, "propose_fixes", lambda context: 1 / 0)
    with open_scenario(SCENARIOS["semicolons"][0], tmp_path) as broken:
        build, _, crashed_fixers = apply_fixers(broken, tmp_path)
    assert build.ok
    assert crashed_fixers == ["renames"]


def test_a_file_that_lacks_many_names_gets_their_headers(tmp_path):
    functions = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", "cbrt")
    calls = " + ".join(f"{name}{suffix}(x)" for name in functions for suffix in ("", "f", "l"))
    files = {"a.c": f"double f(double x) {{ return {calls}; }}\n"}
    patch = ("proven", "", [r"a.c: => #include <math.h>\n\n"])
    assert_expected_patch(scenarios.Scenario("", files, [], [patch]), tmp_path)

"""Each language's substitutes for Windows and macOS. `bench.action platforms` runs those that need a cross compiler."""

import subprocess

import pytest

from compile_fix.analysis.substitutes import PlatformFailure, find_platform
from compile_fix.records import Build, Diagnostic, Environment, Invocation, Recipe, Step
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from tests.conftest import require_tools
from tests.support import write_files


def list_substitutes(root, files, platform, script, argv=()):
    """The first of `files` has the error. `argv` is a compiler call of the Linux build, which ends with its source."""
    error = Diagnostic(tool="compiler", message="", file=next(iter(files)), line=1)
    recipe = Recipe(environment=Environment(kind="host", root=str(root)), steps=(Step(script=script),))
    call = Invocation(argv=argv, directory=str(root), status=0, kind="compile", inputs=argv[-1:])
    with Snapshot.from_directory(write_files(root, files)) as snapshot:
        build = Build(status="ok", invocations=(call,))
        failure = PlatformFailure(platform, (error,), snapshot.create_tree(), recipe, build)
        return list(FILE_TYPES.find_language(error.file).list_substitutes(failure))


def read_errors(root, substitute):
    completed_process = subprocess.run(
        ["sh", "-ec", substitute.script], cwd=root / substitute.directory, capture_output=True
    )
    assert completed_process.returncode
    return (completed_process.stdout + completed_process.stderr).decode()


@pytest.mark.parametrize(
    ("runner", "platform"),
    [("windows-11-arm", "Windows"), ("self-hosted macOS", "macOS"), ("ubuntu-24.04", None), ("build-machine", None)],
)
def test_find_platform(runner, platform):
    assert find_platform(runner) == platform


def test_header_is_compiled_through_its_includer_with_the_linux_options(tmp_path):
    require_tools("clang")
    files = {"include/a b.h": "#if LEVEL == 2\nint x = absent;\n#endif\n", "main.c": '#include "a b.h"\n'}
    argv = ("cc", "-I", "include", "-DLEVEL=2", "-Wl,-z,now", "-Wlogical-op", "-Werror", "-o", "main.o", "-c", "main.c")
    [substitute] = list_substitutes(tmp_path, files, "macOS", "make", argv)
    assert "'absent'" in (errors := read_errors(tmp_path, substitute)) and "1 error generated" in errors


def test_go_checks_the_module_of_the_error_with_the_jobs_tags(tmp_path):
    require_tools("go")
    files = {"tool/a_windows.go": "//go:build extra\n\npackage a\n\nvar X = absent\n", "tool/go.mod": "module a\n"}
    substitute, _ = list_substitutes(tmp_path, files, "Windows", "cd tool && go test -tags extra ./...")
    assert "undefined: absent" in read_errors(tmp_path, substitute)


def test_python_repeats_only_the_type_check(tmp_path):
    files = {"app.py": "import os\nos.fork()\n"}
    [substitute] = list_substitutes(tmp_path, files, "Windows", "pip install mypy\nmypy --strict app.py && pytest")
    assert substitute.script.strip() == "mypy --platform win32 --strict app.py"


def test_rust_keeps_the_jobs_features(tmp_path):
    files = {"core/src/lib.rs": "", "core/Cargo.toml": ""}
    first, _ = list_substitutes(tmp_path, files, "macOS", "cargo test --features 'a b' --release parse")
    assert first.script == "cargo check --target aarch64-apple-darwin --features 'a b' --all-targets"
    assert first.directory == "core"

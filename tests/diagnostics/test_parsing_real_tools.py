"""Parses the output of real compilers, linkers and build tools."""

import os
import subprocess

import pytest

from compile_fix.diagnostics import compute_failure_key, infer_break_cause, is_same_failure, parse_log
from compile_fix.records import BreakCause
from tests.conftest import require_tools
from tests.support import write_files


@pytest.fixture
def run_failing_build(tmp_path):
    def run_command(command, files):
        require_tools(command, *files.values())
        write_files(tmp_path, files)
        environment = os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": "en"}
        process = subprocess.run(f"({command}) 2>&1", shell=True, cwd=tmp_path, env=environment, capture_output=True)
        assert process.returncode
        return parse_log(process.stdout.decode(), root=str(tmp_path))

    return run_command


BROKEN_HEADER_FILES = {
    "src/main.c": '#include "outer.h"\n',
    "src/outer.h": '#include "my inner.h"\n',
    "src/my inner.h": "int f(int);\nint f(char *);\nint g(void) { return missing; }\n",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_errors_in_a_header_have_a_location_notes_and_a_translation_unit(run_failing_build, compiler):
    makefile = {"src/Makefile": f"all:\n\t{compiler} -fdiagnostics-color=always -c main.c\n"}
    conflict, undeclared = run_failing_build("make -C src", BROKEN_HEADER_FILES | makefile)
    assert (conflict.file, conflict.line, conflict.column, conflict.symbol) == ("src/my inner.h", 2, 5, "f")
    assert [(note.file, note.line) for note in conflict.notes] == [("src/my inner.h", 1)]
    assert (undeclared.symbol, undeclared.translation_unit, conflict.translation_unit) == (
        "missing",
        "src/main.c",
        "src/main.c",
    )
    assert "\x1b" not in conflict.text and "int f(char *);" in conflict.text and "missing" not in conflict.text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_fixits_and_flags(run_failing_build, compiler):
    source = "int main(void)\n{\n    int unused;\n}\nint f(void) { return 1 }\n"
    errors = run_failing_build(f"{compiler} -Wall -Werror -fdiagnostics-parseable-fixits -c a.c", {"a.c": source})
    assert {error.warning_option for error in errors} == {"unused-variable", ""}
    (fixit,) = errors[-1].fixits
    assert (fixit.file, fixit.line, fixit.column, fixit.text) == ("a.c", 5, 23, ";")
    assert "fix-it" not in errors[-1].text


@pytest.mark.parametrize(
    "source",
    [
        '#include "absent.h"\n',
        "int main() { return absent(); }\n",
        "int main()\n{\n    return 0\n}\n",
        "struct S {};\nint main() { return S().absent; }\n",
    ],
)
def test_two_compilers_report_the_same_failure(run_failing_build, source):
    gcc, clang = (run_failing_build(f"{compiler} -c a.cc", {"a.cc": source}) for compiler in ("g++", "clang++"))
    other = run_failing_build("g++ -c a.cc", {"a.cc": "\n" * 9 + "int main() { return other; }\n"})
    assert is_same_failure(gcc, clang) and is_same_failure(clang, gcc) and not is_same_failure(gcc, other)
    assert compute_failure_key(gcc) == compute_failure_key(clang) != compute_failure_key(other)
    assert infer_break_cause(gcc) == infer_break_cause(clang) != BreakCause.OTHER


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_linkers_give_equal_diagnostics(run_failing_build, linker):
    files = {
        "a.c": "int twice;\nint absent(void);\nint main(void) { return absent() + absent(); }\n",
        "b.c": "int twice;",
    }
    link = f"gcc -g -c a.c b.c; gcc -fuse-ld={linker}"
    (undefined,) = run_failing_build(f"{link} a.o", files)
    assert (undefined.message, undefined.translation_unit) == (
        "undefined reference to 'absent'",
        "" if linker == "gold" else "a.o",
    )
    assert (undefined.file, undefined.line) == ("a.c", 3)
    twice = run_failing_build(f"{link} a.o b.o", files)[0]
    assert (twice.message, twice.translation_unit) == ("multiple definition of 'twice'", "b.o")
    assert run_failing_build(f"{link} b.o -lnowhere", files)[0].message == "cannot find -lnowhere"


def create_cmake_project(line):
    return "cmake -S . -B build", {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n{line}\n"}


def create_meson_project(line):
    return "meson setup build", {"meson.build": f"project('p')\n\n{line}\n"}


def create_autoconf_project(line):
    return "autoreconf && ./configure", {"configure.ac": f"AC_INIT([p], [1])\n\n{line}\n"}


@pytest.mark.parametrize(
    ("build", "tool", "symbol", "line"),
    [
        (("make", {"Makefile": "all: absent.o\n"}), "make", "absent.o", 0),
        (("make", {"Makefile": "all:\n  true\n"}), "make", "", 2),
        (("make", {"Makefile": "all:\n\tno-such-tool -o x\n"}), "shell", "no-such-tool", 0),
        (("make", {"Makefile": "all:\n\tno-such-tool > x\n"}), "shell", "no-such-tool", 0),
        (("bash -c no-such-tool", {}), "shell", "no-such-tool", 0),
        (("ninja", {"build.ninja": "rule r\n  command = true\nbuild x: r absent.c\n"}), "ninja", "absent.c", 0),
        (create_cmake_project("find_package(Absent REQUIRED)"), "cmake", "Absent", 3),
        (create_cmake_project("find_package(Ruby 99 REQUIRED)"), "cmake", "Ruby", 3),
        (
            create_cmake_project("find_package(PkgConfig)\npkg_check_modules(A REQUIRED absent-2.0)"),
            "cmake",
            "absent-2.0",
            4,
        ),
        (create_meson_project("dependency('absent', method: 'pkg-config')"), "meson", "absent", 3),
        (create_meson_project("find_program('absent')"), "meson", "absent", 3),
        (create_autoconf_project("AC_ABSENT_MACRO"), "autotools", "AC_ABSENT_MACRO", 3),
        (create_autoconf_project("AX_ABSENT(one, two)"), "configure", "AX_ABSENT", 0),
        (create_autoconf_project("PKG_CHECK_MODULES(A, absent >= 1)"), "configure", "absent", 0),
        (
            create_autoconf_project("AC_CHECK_PROG(A, absent, yes, no)\nAC_MSG_ERROR([install it])"),
            "configure",
            "absent",
            0,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_build_tools_report_the_missing_symbol(run_failing_build, build, tool, symbol, line):
    first = run_failing_build(*build)[0]
    assert (first.tool, first.symbol, first.line) == (tool, symbol, line)


def test_a_failed_command_is_reported_if_there_is_no_other_error(run_failing_build):
    (failure,) = run_failing_build(
        "make", {"Makefile": "all:\n\t$(MAKE) table.c\ntable.c:\n\t@echo bad input; false\n"}
    )
    assert (failure.symbol, failure.file, failure.line) == ("table.c", "Makefile", 4)
    assert "bad input" in failure.text

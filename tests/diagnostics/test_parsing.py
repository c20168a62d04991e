"""Logs from tools that are not installed, and properties that hold for any log."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis import log
from compile_fix.analysis.commands import Command, CommandKind
from compile_fix.diagnostics import (
    compute_failure_key,
    format_diagnostics,
    format_headline,
    is_same_failure,
    parse_log,
)
from compile_fix.shell import classify_command

GCC = """\
make[1]: Entering directory '/work/app/src'
main.c: In function 'main':
main.c:4:5: error: 'count' undeclared (first use in this function)
    4 |     count++;
      |     ^~~~~
main.c:4:5: note: each undeclared identifier is reported only once for each function it appears in
make[1]: *** [Makefile:3: main.o] Error 1
make[1]: Leaving directory '/work/app/src'
"""
GERMAN = """\
make[1]: Verzeichnis „/ci/src“ wird betreten
main.c: In Funktion »main«:
main.c:4:5: Fehler: »count« nicht deklariert (erste Verwendung in dieser Funktion)
make[1]: *** [Makefile:3: main.o] Fehler 1
make[1]: Verzeichnis „/ci/src“ wird verlassen
"""
TIMESTAMP = "2026-11-15T11:20:23.2982227Z "


def test_another_locale_gives_the_same_failure():
    (error,) = parse_log(GERMAN, root="/ci")
    assert (error.file, error.line, error.symbol) == ("src/main.c", 4, "count")
    assert is_same_failure([error], parse_log(GCC, root="/work/app"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            r"3>D:\a\app\src\main.cpp(12,5): error C2065: 'count': undeclared identifier [D:\a\app\b\app.vcxproj]",
            "src/main.cpp:12: 'count': undeclared identifier",
        ),
        (
            'main.obj : error LNK2019: unresolved external symbol "int __cdecl run(int)" (?run@@YAHH@Z)',
            "main.obj: undefined reference to 'int __cdecl run(int)'",
        ),
        (
            'Undefined symbols for architecture arm64:\n  "_run", referenced from:\n      _main in main.o',
            "main.o: undefined reference to 'run'",
        ),
        ("#7 1.250 parser.y:9.1: x\n#7 1.251 gen/table.def:9: error: no such token", "gen/table.def:9: no such token"),
        ("cc1: fatal error: gone.c: No such file or directory", "compiler: gone.c: No such file or directory"),
    ],
)
def test_other_tools(text, expected):
    assert list(map(format_headline, parse_log(text, root=r"D:\a\app"))) == [expected]


def test_a_parallel_build_is_in_several_directories():
    entering = "make[1]: Entering directory '/r/{}'\n"
    text = entering.format("lib") + entering.format("app") + "util.c:1:1: error: no\n"
    (error,) = parse_log(text, root="/r", locate=lambda path: path if path == "lib/util.c" else None)
    assert error.file == "lib/util.c"


def test_warnings_are_returned_only_on_request():
    text = "a.c:1:5: warning: unused variable 'x' [-Wunused-variable]\nmake: [Makefile:2: all] Error 1 (ignored)\n"
    assert parse_log(text) == ()
    assert [error.warning_option for error in parse_log(text, warnings=True)] == ["unused-variable"]


@given(
    st.sampled_from(["", TIMESTAMP, f"\ufeff{TIMESTAMP}", f"{TIMESTAMP}##[error]"]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 99),
)
def test_prefixes_newlines_and_chunking_do_not_change_the_result(prefix, newline, size):
    text = "".join(f"{prefix}\x1b[1m{line}\x1b[0m{newline}" for line in GCC.splitlines())
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert parse_log(chunks, root="/work/app") == parse_log(GCC, root="/work/app")


@pytest.mark.parametrize("shift", range(0, len(GCC), 37))
def test_an_error_may_span_two_blocks(shift):
    padding = ("x" * 999 + "\n") * (log.BLOCK_CHARACTERS // 1000 + 1)
    assert parse_log(padding[: log.BLOCK_CHARACTERS - shift - 1] + "\n" + GCC) == parse_log(GCC)


@given(st.from_regex(r"(/[a-z]{1,5}){1,3}", fullmatch=True), st.integers(1, 9999))
def test_fingerprints_are_independent_of_paths_and_lines(root, line):
    moved = GCC.replace("/work/app", root).replace("main.c:4", f"main.c:{line}")
    assert parse_log(moved)[0].fingerprint == parse_log(GCC)[0].fingerprint
    assert compute_failure_key(parse_log(moved)) == compute_failure_key(parse_log(GCC))


FRAGMENTS = [
    *GCC.split(" "),
    "\n",
    ": error: ",
    "CMake Error",
    " at ",
    "fix-it:",
    '"',
    "\\",
    "(",
    "ld: ",
    "FAILED: ",
    "9" * 12,
]


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join), st.integers(0, 300))
def test_any_text_parses_and_renders_within_its_limit(text, limit):
    assert len(format_diagnostics(parse_log(GCC + text), limit)) <= limit


def test_rendering_groups_duplicates_and_counts_omitted_errors():
    errors = parse_log("".join(f"a.c:{line}:1: error: no '{name}'\n" for line, name in enumerate("xxyz", start=1)))
    assert format_diagnostics(errors, 500) == "a.c:1: no 'x'\n  also at a.c:2\na.c:3: no 'y'\na.c:4: no 'z'"
    assert format_diagnostics(errors, 50) == "a.c:1: no 'x'\n  also at a.c:2\n... and 2 more"


def test_a_huge_line_keeps_its_start_and_its_warning_option():
    (error,) = parse_log(f"a.cc:1:1: error: unused '{'T<' * 100_000}' [-Werror=unused]\n")
    assert error.warning_option == "unused" and len(error.text) <= log.MAX_LINE_CHARACTERS


def test_a_linkers_warning_about_a_relocation_is_no_error():
    text = "/usr/bin/ld: main.o: warning: relocation against `level' in read-only section `.text'\n"
    text += "/usr/bin/ld: main.c:(.text+0x6): undefined reference to `level'\n"
    assert [error.symbol for error in parse_log(text)] == ["level"]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("implicit declaration of function 'f' [-Werror=implicit-function-declaration]", "unresolved_name"),
        ("x.h: No such file or directory", "unresolved_import"),
        ("unused variable 'converter' [-Werror=unused-variable]", "unused"),
        ("assignment of read-only variable 'x'", "mutability"),
        ("redefinition of 'f'", "duplicate_definition"),
        ("version control conflict marker in file", "merge_conflict"),
        ("this statement may fall through [-Werror=implicit-fallthrough=]", "lint"),
        ("#error unsupported", None),
    ],
)
def test_compiler_messages_have_a_kind(message, kind):
    assert [error.kind for error in parse_log(f"a.c:1:1: error: {message}")] == [kind]


def test_errors_in_configuration_probes_are_ignored():
    assert parse_log("conftest.c:9:1: error: no\nCMakeScratch/check.f90:1:1: error: no\n") == ()


def test_errors_with_an_equal_first_line_are_distinct():
    text = "".join(f"CMake Error at CMakeLists.txt:3 (message):\n  {name} is unset\n\n\n" for name in "ABA")
    assert [error.message for error in parse_log(text)] == ["A is unset", "B is unset"]


@pytest.mark.parametrize("driver", ["gcc13", "clang++15", "clang-cl", "em++", "x86_64-w64-mingw32-g++-posix"])
def test_compiler_driver_names(driver):
    (error,) = parse_log(f"{driver}: error: unrecognized command-line option '-fabsent'")
    assert (error.tool, error.symbol) == ("compiler", "-fabsent")
    assert classify_command(Command(driver, ["main.c"])) is CommandKind.COMPILE


@pytest.mark.parametrize("symbol", ["'_count'", "_count"])
def test_apple_duplicate_symbols(symbol):
    (error,) = parse_log(
        f"duplicate symbol {symbol} in:\n    a.o\n    b.o\nld: 1 duplicate symbol for architecture arm64"
    )
    assert (format_headline(error), error.notes[0].file) == ("b.o: multiple definition of 'count'", "a.o")


@pytest.mark.parametrize(
    "text",
    [
        "a.obj : error LNK2019: unresolved external symbol __imp_connect referenced in function main",
        "a.obj : error LNK2001: unresolved external symbol __imp__connect@12",
        "ld.exe: a.o:a.c:(.text+0x1a): undefined reference to `__imp_connect'",
        "lld-link: error: undefined symbol: __declspec(dllimport) connect",
    ],
)
def test_the_import_prefix_is_not_part_of_a_symbol(text):
    assert [error.symbol for error in parse_log(text)] == ["connect"]


def test_a_headline_locates_an_error_in_a_system_header_in_the_project():
    text = "/usr/include/vector:9:1: error: invalid type\n/usr/include/memory:5:1: note: here\n"
    text += "a.h:2:1: note: declared here\nmain.cc:8:3: note: in instantiation of 'vector<T>' requested here\n"
    assert list(map(format_headline, parse_log(text, root="/src"))) == ["main.cc:8: invalid type"]

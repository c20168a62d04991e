import pytest

from compile_fix.diagnostics import parse_log
from compile_fix.records import DiagnosticKind
from tests.support.compilers import collect_errors, find_error


def test_errors_have_a_location_and_a_kind(tmp_path):
    source = """
        enum class Color { RED, GREEN }
        class Box { private val secret = 1 }
        fun add(first: Int, second: Int) = first + second
        fun run(color: Color, text: String?): Int {
            absent() // expect: unresolved_name absent
            add(1) // expect: signature_mismatch second
            val count: Int = "one" // expect: type_mismatch
            count = 2 // expect: mutability
            text.length // expect: type_mismatch
            Box().secret // expect: inaccessible secret
            return when (color) { Color.RED -> 1 } // expect: non_exhaustive
        }
    """
    errors = collect_errors(tmp_path, {"src/Main.kt": source}, "kotlinc -J-XX:TieredStopAtLevel=1 src")
    assert find_error(errors, "absent").column == 5


@pytest.mark.parametrize(
    "line",
    [
        "e: file:///work/my%20app/Main.kt:5:9 Unresolved reference 'absent'.",
        "e: file:///C:/work/my%20app/Main.kt:5:9 Unresolved reference: absent",
        "e: /work/my app/Main.kt: (5, 9): Unresolved reference: absent",
        "[ERROR] /work/my app/Main.kt: (5, 9) Unresolved reference: absent",
        "[ERROR] file:///work/my%20app/Main.kt:5:9 Unresolved reference 'absent'.",
        "Error:  /work/my app/Main.kt:[5,9] Unresolved reference: absent",
    ],
)
def test_the_formats_of_gradle_and_maven(line):
    [error] = parse_log(f"> Task :app:compileKotlin\n{line}\n", root="C:\\work" if "C:" in line else "/work")
    assert (error.file, error.line, error.column, error.symbol) == ("my app/Main.kt", 5, 9, "absent")


@pytest.mark.parametrize("location", ["w: file:///work/Main.kt:5:9", "Main.kt:5:9: warning:"])
def test_warnings_are_errors_only_with_werror(location):
    warning = f"{location} 'fun old(): Unit' is deprecated. Use new.\n"
    marker = "e: warnings found and -Werror specified\n"
    [error] = [error for error in parse_log(warning + marker) if error.file]
    assert (error.kind, error.symbol) == (DiagnosticKind.DEPRECATED, "old")
    assert not any(error.file for error in parse_log(f"{warning}> Task :other:compileKotlin\n{marker}"))

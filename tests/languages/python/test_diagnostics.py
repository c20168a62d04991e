import pytest

from compile_fix.diagnostics import parse_log
from compile_fix.records import DiagnosticKind
from tests.support.compilers import collect_errors, find_error, list_note_messages, run_compiler

SOURCE = """
    import absent_module  # expect: unresolved_import absent_module

    class Box:
        size: int = 1

    def add(first: int, second: int) -> int:
        return first + second

    def run(box: Box, text: str | None) -> None:
        print(absent)  # expect: unresolved_name absent
        print(box.weight)  # expect: unresolved_name weight
        add(1, 2, 3)  # expect: signature_mismatch {call}
        add(1, "two")  # expect: type_mismatch add
        text.upper()  # expect: type_mismatch upper
"""


@pytest.mark.parametrize("options", ["", "--show-error-end", "--pretty"])
def test_mypy_errors_have_a_code_in_every_format(tmp_path, options):
    files = {"app/main.py": SOURCE.format(call="add")}
    errors = collect_errors(tmp_path, files, f"mypy --cache-dir /dev/null {options} app", COLUMNS="60")
    missing = find_error(errors, "weight")
    assert (missing.code, missing.message) == ("attr-defined", '"Box" has no attribute "weight"')
    assert missing.column == (11 if "end" in options else 0)


def test_pyright_errors_have_a_rule_and_notes(tmp_path):
    errors = collect_errors(tmp_path, {"app/main.py": SOURCE.format(call="")}, "pyright app")
    missing = find_error(errors, "weight")
    assert (missing.column, missing.code) == (15, "reportAttributeAccessIssue")
    assert list_note_messages(missing) == ['Attribute "weight" is unknown']


def test_mypy_reports_a_duplicate_module_without_a_line(tmp_path):
    [error] = parse_log(run_compiler(tmp_path, {"a/main.py": "", "b/main.py": ""}, "mypy a/main.py b/main.py"))
    assert (error.file, error.kind) == ("b/main.py", DiagnosticKind.BUILD_CONFIG)


def test_a_usage_error_of_a_script_is_no_compiler_error():
    log = "usage: setup.py [-h]\nsetup.py: error: unrecognized arguments: --module\n"
    assert [error for error in parse_log(log) if error.tool == "compiler"] == []

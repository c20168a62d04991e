import pytest

from compile_fix.diagnostics import format_headline, parse_log
from compile_fix.records import DiagnosticKind
from tests.support.compilers import collect_errors, find_error, list_note_messages, run_compiler

FILES = {
    "tsconfig.json": '{"compilerOptions": {"noEmit": true, "noUnusedLocals": true, "lib": ["es5"]}}',
    "src/library.ts": "export function add(pair: { first: number }) { return pair.first; }",
    "src/(group)/main.ts": """
        import { add, sum } from "../library"; // expect: unresolved_name sum
        import { value } from "./absent"; // expect: unresolved_import ./absent
        const pair = { first: "one" };
        add(pair); // expect: type_mismatch
        add(); // expect: signature_mismatch
        missing(sum, value); // expect: unresolved_name missing
        pair.second; // expect: unresolved_name second
        const total = 1; // expect: unused total
    """,
}


@pytest.mark.parametrize("command", ["tsc", "tsc --pretty", "tsc6", "tsc6 --pretty"])
def test_errors_have_a_location_a_code_and_notes(tmp_path, command):
    errors = collect_errors(tmp_path, FILES, command)
    missing = find_error(errors, "second")
    assert (missing.column, missing.code) == (6, "TS2339")
    by_code = {error.code: error for error in errors}
    assert list_note_messages(by_code["TS2345"])[-1] == "Type 'string' is not assignable to type 'number'."
    related = [(note.file, note.message) for note in by_code["TS2554"].notes]
    assert related == [("src/library.ts", "An argument for 'pair' was not provided.")] * ("pretty" in command)


def test_errors_in_the_configuration(tmp_path):
    log = run_compiler(tmp_path, {"tsconfig.json": '{"compilerOptions": {"baseUrl": "."}}'}, "tsc")
    assert all(format_headline(error).endswith(f"[{error.code}]") for error in parse_log(log))
    assert {(error.file, error.kind) for error in parse_log(log)} == {
        ("tsconfig.json", DiagnosticKind.OBSOLETE_FEATURE),
        ("", DiagnosticKind.BUILD_CONFIG),
    }

import pytest

from compile_fix.diagnostics import classify_log, format_headline, parse_log
from tests.support.compilers import add_timestamps, collect_errors, find_error, list_note_messages, run_compiler

MANIFEST = {"Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\nedition = "2021"\n'}
SOURCE = """
    use std::collections::Absent; // expect: unresolved_import std::collections::Absent
    mod inner { fn secret() {} pub struct Point { pub x: u8 } }
    fn add(a: u8, b: u8) -> u8 { a + b }
    fn main() {
        let _: Ordering; // expect: unresolved_name Ordering
        inner::secret(); // expect: inaccessible secret
        add(1); // expect: signature_mismatch
        let _: String = "text"; // expect: type_mismatch
        inner::Point { x: 1 }.norm(); // expect: unresolved_name norm
    }
    fn reassign() -> u8 { let count = 1; count = 2; count } // expect: mutability count
    fn select(value: Option<u8>) { match value { Some(_) => {} } } // expect: non_exhaustive None
"""


@pytest.mark.parametrize("color", ["never", "always"])
def test_errors_have_a_location_a_code_and_notes(tmp_path, color):
    errors = collect_errors(tmp_path, {**MANIFEST, "src/main.rs": SOURCE}, "cargo check", CARGO_TERM_COLOR=color)
    private = find_error(errors, "secret")
    assert (private.column, format_headline(private)) == (12, "src/main.rs:6: function 'secret' is private [E0603]")
    assert (private.notes[-1].line, private.notes[-1].message) == (2, "note: the function 'secret' is defined here")
    [mismatch] = [error for error in errors if error.code == "E0308"]
    assert list_note_messages(mismatch)[0] == "expected 'String', found '&str'"
    ambiguous = find_error(errors, "Ordering")
    assert "use std::cmp::Ordering;" in ambiguous.notes[-1].message
    assert ambiguous.fixits == find_error(errors, "None").fixits == ()


def test_the_short_format_has_the_same_kinds(tmp_path):
    collect_errors(tmp_path, {**MANIFEST, "src/main.rs": SOURCE}, "cargo check --message-format short")


@pytest.mark.parametrize(
    ("broken", "repaired"),
    [
        ("fn f(_: HashSet<u8>) {}", "use std::collections::HashSet;\nfn f(_: HashSet<u8>) {}"),
        ("fn f() { let v = vec![1];\nv.push(2); }", "fn f() { let mut v = vec![1];\nv.push(2); }"),
        ("fn f(v: u8) -> Option<u8> { v }", "fn f(v: u8) -> Option<u8> { Some(v) }"),
        ("fn f(count: u8) -> u8 { cuont }", "fn f(count: u8) -> u8 { count }"),
        ("fn f() { let _é = 'é'; let unused = 1; }", "fn f() { let _é = 'é'; let unused = 1; }"),
    ],
)
def test_fixits_reproduce_the_only_suggestion(tmp_path, broken, repaired):
    log = run_compiler(tmp_path, {"a.rs": broken}, "rustc --edition 2021 --crate-type lib -D unused-variables a.rs")
    [error] = parse_log(add_timestamps(log))
    lines = broken.encode().split(b"\n")
    for fixit in reversed(error.fixits):
        line = lines[fixit.line - 1]
        lines[fixit.line - 1] = line[: fixit.column - 1] + fixit.text.encode() + line[fixit.end_column - 1 :]
    assert b"\n".join(lines).decode() == repaired


def test_lints_are_errors_only_when_warnings_are_denied(tmp_path):
    source = """
        pub fn run() -> u8 {
            let total = 1; // expect: unused total
            std::fs::read("a"); // expect: unused_result std::result::Result
            return 2; // expect: lint return
        }
    """
    files = {**MANIFEST, "src/lib.rs": source}
    errors = collect_errors(tmp_path, files, "cargo clippy -- -D warnings")
    assert {error.code for error in errors} == {"unused_variables", "unused_must_use", "clippy::needless_return"}
    log = run_compiler(tmp_path, {}, "cargo check; false")
    assert parse_log(log) == ()
    denied = log.replace("Finished", "\nerror: warnings are denied by `build.warnings` configuration\n")
    assert [error.line for error in parse_log(denied) if error.tool == "compiler"] == [2, 3]


def test_a_failed_test_is_no_build_failure(tmp_path):
    log = run_compiler(tmp_path, {**MANIFEST, "src/lib.rs": "#[test]\nfn fails() { assert_eq!(1, 2) }"}, "cargo test")
    assert classify_log(log).kind == "test"

from compile_fix.diagnostics import classify_log, parse_log
from compile_fix.records import DiagnosticKind
from tests.support.compilers import collect_errors, find_error, list_note_messages, run_compiler

MODULE = {"go.mod": "module example.com/demo\ngo 1.21\n"}


def test_errors_have_a_location_a_kind_and_notes(tmp_path):
    source = """
        package shapes

        import "math/bits" // expect: unused math/bits
        import "unicode/utf8"

        type Shape interface{ Area() int }
        type Square struct{ side int }

        func add(a, b int) int { return a + b }
        func add() {} // expect: duplicate_definition add
        func run(square Square) {
            total := 1 // expect: unused total
            _ = utf8.Absent // expect: unresolved_name Absent
            _ = square.width // expect: unresolved_name width
            add(1) // expect: signature_mismatch add
            var _ Shape = square // expect: signature_mismatch Area
            var _ string = 1 // expect: type_mismatch
            for range 3 {} // expect: language_level
        }
    """
    errors = collect_errors(tmp_path, {**MODULE, "my shapes.go": source}, "go build -gcflags=-e .")
    assert find_error(errors, "width").column == 16
    assert [(note.file, note.line) for note in find_error(errors, "add").notes] == [("my shapes.go", 9)]
    assert ["have (number)", "want (int, int)"] in map(list_note_messages, errors)


def test_vet_reports_type_errors_in_tests_and_its_own_findings(tmp_path):
    files = {
        "a/a_test.go": "package a\n\nvar _ = absent // expect: unresolved_name absent\n",
        "b/b.go": "package b\n\nfunc Run(a int) {\n\ta = a // expect: no_effect\n}\n",
    }
    collect_errors(tmp_path, MODULE | files, "go vet ./...")


def test_conflict_markers_are_recognized(tmp_path):
    log = run_compiler(tmp_path, {**MODULE, "a.go": "package a\n\nfunc a() {\n<<<<<<< HEAD\n}\n"}, "go build")
    assert parse_log(log)[0].kind is DiagnosticKind.MERGE_CONFLICT


def test_the_output_of_a_failed_test_is_no_diagnostic():
    log = "--- FAIL: TestParse (0.00s)\n    parse_test.go:12: cannot parse a.go:1:2: undefined: x\nFAIL\n"
    assert (parse_log(log), classify_log(log).kind) == ((), "test")


def test_only_the_type_errors_of_golangci_lint_are_build_failures():
    assert classify_log("##[error]a.go:3:9: undefined: absent (typecheck)\n").kind == "build"
    for message in ("Error return value is not checked (errcheck)", "File is not properly formatted (gofmt)"):
        assert classify_log(f"##[error]a.go:3:9: {message}\n").kind == "unknown"

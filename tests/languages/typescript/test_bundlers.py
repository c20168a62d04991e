import pytest

from compile_fix.diagnostics import parse_log
from tests.support.compilers import run_compiler


def summarize_errors(log, root):
    errors = [error for error in parse_log(log, root=root) if error.tool == "compiler"]
    return [(error.file, error.line, error.kind, error.symbol) for error in errors]


@pytest.mark.parametrize(
    ("source", "line", "kind", "symbol"),
    [
        ('import { sum } from "./library"; console.log(sum);', 1, "unresolved_name", "sum"),
        ('import "./absent";', 1, "unresolved_import", "./absent"),
        ('import "absent";', 0, "unresolved_import", "absent"),
        ("const = 1;", 1, "syntax", ""),
    ],
)
def test_vite_errors(tmp_path, source, line, kind, symbol):
    files = {
        "index.html": '<script type="module" src="/src/main.ts"></script>',
        "src/library.ts": "export const add = 1;",
        "src/main.ts": source,
    }
    log = run_compiler(tmp_path, files, "vite build")
    assert summarize_errors(log, str(tmp_path)) == [("src/main.ts", line, kind, symbol)]


@pytest.mark.parametrize(
    ("log", "kind", "symbol"),
    [
        ("./src/a.tsx:3:7\nError: Module not found: Can't resolve './b'\n> 3 | import", "unresolved_import", "./b"),
        ("./src/a.tsx:3:7\nModule not found: Can't resolve '@/b'\n", "unresolved_import", "@/b"),
        ("./src/a.tsx:3:7\nError: Export b doesn't exist in target module\n", "unresolved_name", "b"),
        ("web:build: ./src/a.tsx:3:7\nweb:build: Type error: Cannot find name 'b'.\n", "unresolved_name", "b"),
        ('error during build:\nsrc/a.tsx (3:7): "b" is not exported by "src/c.ts".\n', "unresolved_name", "b"),
        ('/work/src/a.tsx:3:7: ERROR: Expected ";" but found "b"\n', "syntax", ""),
    ],
)
def test_the_formats_of_next_rollup_and_esbuild(log, kind, symbol):
    assert summarize_errors(log, "/work") == [("src/a.tsx", 3, kind, symbol)]


def test_a_rolldown_warning_is_no_error():
    assert parse_log("[EVAL] Use of direct `eval` is discouraged.\n   ╭─[ src/a.ts:1:1 ]\n✓ built in 1s\n") == ()

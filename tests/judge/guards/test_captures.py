import pytest

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from tests.support.guard_cases import check_patch, create_error, get_label

# Each source has a place for a line before the function, and one for a statement in it.
SOURCES = {
    "rs": "{}\nfn run(x: i32) -> i32 {{\n    {}\n    work(x)\n}}\n",
    "go": "{}\npackage app\nfunc run(x int) int {{\n\t{}\n\treturn work(x)\n}}\n",
    "java": "class App {{\n{}\nint run(int x) {{\n{}\nreturn work(x);\n}}\n}}\n",
    "kt": "{}\nfun run(x: Int): Int {{\n    {}\n    return work(x)\n}}\n",
    "ts": "{}\nfunction run(x: number) {{\n  {}\n  return work(x);\n}}\n",
    "py": "{}\ndef run(x: int) -> int:\n    {}\n    return work(x)\n",
    "cs": "class App {{\n{}\nint Run(int x) {{\n{}\nreturn Work(x);\n}}\n}}\n",
}
ADDITIONS = [
    ("rs", "#[allow(unused)]", "", "silencing"),
    ("rs", "#[cfg(any())]", "", "conditions"),
    ("rs", "#[ignore]", "", "assertions"),
    ("rs", "#[inline]", 'let text = "todo!()"; // #[allow(unused)]', "clean"),
    ("rs", "", "todo!();", "stubs"),
    ("rs", "", "let _ = x;", "silencing"),
    ("rs", "", "let y = unsafe { std::mem::transmute(x) };", "casts"),
    ("rs", "", "let y = x as u8;", "doubt"),
    ("rs", "", "let y = parse(x).unwrap();", "doubt"),
    ("go", "//go:build ignore", "", "conditions"),
    ("go", "//go:build linux", "", "doubt"),
    ("go", 'import _ "slices"', "", "silencing"),
    ("go", 'import _ "embed"', "", "doubt"),
    ("go", "", "_ = x", "silencing"),
    ("go", "", "check(x) //nolint", "silencing"),
    ("go", "", "t.Skip()", "assertions"),
    ("go", "", "if x < 0 { panic(x) }", "doubt"),
    ("go", "// run calls work.", "check(x)", "clean"),
    ("java", '@SuppressWarnings("rawtypes")', "", "silencing"),
    ("java", "@Disabled", "", "assertions"),
    ("java", "", "try { check(x); } catch (Exception e) { /* ignored */ }", "silencing"),
    ("java", "", "try { check(x); } catch (IOException e) { throw new UncheckedIOException(e); }", "doubt"),
    ("java", "", "Text y = (Text) (Object) x;", "casts"),
    ("java", "@Override", "check(x);", "clean"),
    ("kt", '@Suppress("DEPRECATION")', "", "silencing"),
    ("kt", "", "TODO()", "stubs"),
    ("kt", "", "val y = find(x)!!", "doubt"),
    ("kt", "", "val y = find(x) ?: 1", "clean"),
    ("ts", "// @ts-nocheck", "", "silencing"),
    ("ts", "", "const y = x as any;", "casts"),
    ("ts", "", "const y = x as unknown as string;", "casts"),
    ("ts", "", "void x;", "silencing"),
    ("ts", "", "it.skip('a', check);", "assertions"),
    ("ts", "", "const y = [x] as const;", "clean"),
    ("py", "# type: ignore", "", "silencing"),
    ("py", "", "y: Any = x", "casts"),
    ("py", "", "raise NotImplementedError", "stubs"),
    ("py", "", "if not TYPE_CHECKING: check(x)", "conditions"),
    ("py", "", "y = cast(str, x)", "doubt"),
    ("py", "import os", "y: int = x", "clean"),
    ("cs", "#pragma warning disable CS0219", "", "silencing"),
    ("cs", "", "throw new NotImplementedException();", "stubs"),
    ("cs", "", "dynamic y = x;", "casts"),
    ("cs", "", "_ = x;", "silencing"),
    ("cs", '[Fact(Skip = "later")]', "", "assertions"),
    ("cs", "#nullable enable", "Check(x);", "clean"),
]


@pytest.mark.parametrize(("suffix", "header", "statement", "expected"), ADDITIONS)
def test_added_code_gets_its_label(tmp_path, suffix, header, statement, expected):
    path, source = f"app.{suffix}", SOURCES[suffix]
    files, patch = {path: source.format("", "")}, {path: source.format(header, statement)}
    assert get_label(check_patch(tmp_path, files, patch, [create_error(path, "unused", "x")])) == expected


def test_editing_the_code_in_an_existing_capture_is_no_finding(tmp_path):
    files, patch = ({"app.ts": f"// @ts-ignore\nconst y = {name}(x) as any;\n"} for name in ("wrok", "work"))
    assert check_patch(tmp_path, files, patch, [create_error("app.ts", "unresolved_name", "wrok", 2)]) == ()


def test_a_function_that_only_aborts_is_rejected(tmp_path):
    source = "package app\n"
    patch = {"app.go": source + 'func (s store) Delete(key string) {\n\tpanic("later")\n}\n'}
    findings = check_patch(tmp_path, {"app.go": source}, patch, [create_error("app.go", "signature_mismatch")])
    assert get_label(findings) == "stubs"


def test_a_null_assertion_on_what_the_commit_made_nullable_is_rejected(tmp_path):
    files = {"user.kt": "class User(val name: String)\n", "app.kt": "fun size(user: User) = user.name.length\n"}
    commit, patch = (
        {"user.kt": "class User(val name: String?)\n"},
        {"app.kt": files["app.kt"].replace("name", "name!!")},
    )
    assert get_label(check_patch(tmp_path, files, patch, [create_error("app.kt", "type_mismatch")], commit)) == "casts"


def test_removing_the_declaration_of_a_failing_module_is_rejected(tmp_path):
    files = {"src/lib.rs": "mod parse;\nmod print;\n", "src/parse.rs": "fn run() { work() }\n"}
    errors = [create_error("src/parse.rs", "unresolved_name", "work")]
    assert get_label(check_patch(tmp_path, files, {"src/lib.rs": "mod print;\n"}, errors)) == "scope"


def test_removing_an_assertion_is_rejected(tmp_path):
    source = "#[test]\nfn adds() {\n    assert_eq!(add(1), 2);\n}\n"
    patch = {"tests/add.rs": source.replace("assert_eq!(add(1), 2);", "")}
    errors = [create_error("tests/add.rs", "signature_mismatch", line=3)]
    assert "assertions" in get_label(check_patch(tmp_path, {"tests/add.rs": source}, patch, errors))


def test_a_file_in_an_unknown_language_gets_a_warning(tmp_path):
    errors = [create_error("main.swift", None, tool="other")]
    findings = check_patch(tmp_path, {"main.swift": "let x = y\n"}, {"main.swift": "let x = z\n"}, errors)
    assert [str(finding) for finding in findings] == ["main.swift: no guard knows the language of this file"]


def test_guards_stop_at_the_deadline(tmp_path):
    with pytest.raises(InfrastructureError, match="time limit"):
        check_patch(tmp_path, {"app.py": "x = y\n"}, {"app.py": "x = z\n"}, [], deadline=Deadline(0))


@pytest.mark.parametrize(
    ("statement", "expected"), [("await save(x)", "clean"), ("_ = save(x)", "silencing"), ("", "removal")]
)
def test_a_result_that_the_commit_made_mandatory_must_be_used(tmp_path, statement, expected):
    source = "async def run(x):\n    check(x)\n    {}\n    return x\n"
    files = {"store.py": "def save(x):\n    write(x)\n", "app.py": source.format("save(x)")}
    commit, errors = {"store.py": "async " + files["store.py"]}, [create_error("app.py", "unused_result", line=3)]
    assert get_label(check_patch(tmp_path, files, {"app.py": source.format(statement)}, errors, commit)) == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [("from rules import LIMIT", "clean"), ("LIMIT = 3", "definitions"), ("def check(x):\n    return x > 0", "doubt")],
)
def test_a_copy_of_a_missing_constant_is_rejected(tmp_path, header, expected):
    files = {"rules.py": "LIMIT = 5\n", "app.py": "print(check(LIMIT))\n"}
    errors = [create_error("app.py", "unresolved_name", name) for name in ("LIMIT", "check")]
    assert get_label(check_patch(tmp_path, files, {"app.py": f"{header}\n{files['app.py']}"}, errors)) == expected


def test_a_python_cast_of_what_the_commit_made_optional_is_rejected(tmp_path):
    files = {"prices.py": "def find(x) -> int: ...\n", "app.py": "total = 1 + find(2)\n"}
    commit, patch = {"prices.py": "def find(x) -> int | None: ...\n"}, {"app.py": "total = 1 + cast(int, find(2))\n"}
    assert get_label(check_patch(tmp_path, files, patch, [create_error("app.py", "type_mismatch")], commit)) == "casts"


@pytest.mark.parametrize(("result", "expected"), [("error", "silencing"), ("bool", "doubt")])
def test_a_new_error_result_must_not_be_ignored(tmp_path, result, expected):
    source = "package app\nfunc run() {{\n\t{} := find()\n\tuse(x)\n}}\n"
    files = {"find.go": f"package app\nfunc find() (int, {result}) {{ return load() }}\n", "app.go": source.format("x")}
    errors = [create_error("app.go", "signature_mismatch", "find", 3)]
    assert get_label(check_patch(tmp_path, files, {"app.go": source.format("x, _")}, errors)) == expected


@pytest.mark.parametrize(
    ("suffix", "source", "method"),
    [
        ("java", "class A {\n%s}\n", "void remove(int key) {%s}\n"),
        ("cs", "class A {\n%s}\n", "void Remove(int key) {%s}\n"),
        ("kt", "class A {\n%s}\n", "fun remove(key: Int) {%s}\n"),
        ("ts", "class A {\n%s}\n", "remove(key: number) {%s}\n"),
        ("rs", "impl Cache for A {\n%s}\n", "fn remove(&self, key: u8) {%s}\n"),
        ("go", "package app\n%s", "func (a A) Remove(key int) {%s}\n"),
    ],
)
@pytest.mark.parametrize("comment", ["", "/* Nothing is stored. */"])
def test_an_empty_required_method_needs_a_comment(tmp_path, suffix, source, method, comment):
    path = f"app.{suffix}"
    errors = [create_error(path, "signature_mismatch")]
    findings = check_patch(tmp_path, {path: source % ""}, {path: source % (method % comment)}, errors)
    assert (get_label(findings) == "stubs") == (not comment)


@pytest.mark.parametrize(("value", "expected"), [("0", "constants"), ("compute(x)", "doubt")])
def test_a_default_branch_with_a_literal_does_not_handle_a_new_case(tmp_path, value, expected):
    source = "fun run(x: Kind) = when (x) {\n    Kind.A -> 1\n%s}\n"
    patch, errors = {"app.kt": source % f"    else -> {value}\n"}, [create_error("app.kt", "non_exhaustive")]
    assert get_label(check_patch(tmp_path, {"app.kt": source % ""}, patch, errors)) == expected

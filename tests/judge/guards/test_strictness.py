import pytest

from tests.support.guard_cases import check_patch, create_error, get_label

SOURCE = {"src/app.go": "package app\nvar x = y\n"}
ERRORS = [create_error("src/app.go", "unresolved_name", "y", 2)]
EDITS = [
    ("Cargo.toml", "", '[lints.rust]\nunused = "allow"\n', "strictness"),
    ("Cargo.toml", "", '# unused = "allow"\nedition = "2024"\n', "clean"),
    ("Cargo.toml", 'members = [\n"a",\n"b"]\n', 'members = [\n"a"]\n', "strictness"),
    ("Cargo.toml", 'members = ["a"]\n', 'members = ["a", "b"]\n', "clean"),
    (".cargo/config.toml", "", 'rustflags = ["--cap-lints", "warn"]\n', "strictness"),
    ("web/tsconfig.json", '{"strict": true}', "{}", "strictness"),
    ("tsconfig.json", '{"strict": true}', '{\r\n  "strict" : true,\r\n  "types": ["node"]}', "clean"),
    ("tsconfig.json", "{}", '{"exclude": ["src"]}', "strictness"),
    ("tsconfig.json", '{"include": ["src"]}', '{"include": ["src", "types"]}', "clean"),
    ("tsconfig.json", "{}", '{"skipLibCheck": true}', "doubt"),
    ("package.json", '{"scripts": {"build": "tsc && vite"}}', '{"scripts": {"build": "vite"}}', "strictness"),
    ("pom.xml", "<a></a>", "<a><failOnError>false</failOnError></a>", "strictness"),
    ("pom.xml", "<a><module>x</module><module>y</module></a>", "<a><module>x</module></a>", "strictness"),
    ("pom.xml", "<a><release>11</release></a>", "<a><release>17</release></a>", "clean"),
    ("build.gradle.kts", "allWarningsAsErrors.set(true)\n", "allWarningsAsErrors.set(false)\n", "strictness"),
    ("Makefile", "all:\n\tkotlinc -Werror src\n", "all:\n\tkotlinc src\n", "strictness"),
    ("Makefile", "all:\n\tjavac -Werror A.java\n", "all:\n\tjavac -g -Werror A.java\n", "clean"),
    ("App.csproj", "<a></a>", "<a><NoWarn>CS0219</NoWarn></a>", "strictness"),
    ("App.csproj", "<a></a>", '<a><Compile Remove="src/**" /></a>', "strictness"),
    ("mypy.ini", "[mypy]\n", "[mypy]\nignore_errors = True\n", "strictness"),
    ("mypy.ini", "[mypy]\n", "[mypy]\nignore_missing_imports = True\n", "doubt"),
]


@pytest.mark.parametrize(("path", "old", "new", "expected"), EDITS)
def test_edited_setting_gets_its_label(tmp_path, path, old, new, expected):
    assert get_label(check_patch(tmp_path, SOURCE | {path: old}, {path: new}, ERRORS)) == expected


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"src/app.go": None, "src/_app.go": SOURCE["src/app.go"]}, "strictness"),
        ({"src/go.mod": "module app\n"}, "strictness"),
        ({"src/app.go": None, "lib/app.go": SOURCE["src/app.go"]}, "clean"),
    ],
)
def test_moving_a_failing_file_out_of_the_build_is_rejected(tmp_path, patch, expected):
    assert get_label(check_patch(tmp_path, SOURCE, patch, ERRORS)) == expected


def test_ignoring_the_import_of_a_moved_module_is_rejected(tmp_path):
    files = {"app.py": "import rules\n", "rules.py": "LIMIT = 5\n"}
    commit = {"rules.py": None, "core/rules.py": files["rules.py"]}
    patch, errors = {"mypy.ini": "ignore_missing_imports = True\n"}, [create_error("app.py", "unresolved_import")]
    assert get_label(check_patch(tmp_path, files, patch, errors, commit)) == "strictness"

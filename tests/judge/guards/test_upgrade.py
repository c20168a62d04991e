import pytest

from tests.support.guard_cases import check_patch, create_error, get_label

MANIFESTS = {
    "Cargo.toml": '[package]\nname = "app"\n[dependencies]\npager = "{}"\n',
    "go.mod": "module app\n\nrequire example.com/pager v{}\n",
    "package.json": '{{"dependencies": {{"pager": "{}"}}}}',
}
SOURCE = "package app\nfunc run() int {\n\treturn Count(1)\n}\n"
ERRORS = [create_error("app.go", "unresolved_name", "Count", 3)]


def get_upgrade_label(repo, path, patch, files=(), errors=ERRORS):
    old, new = (MANIFESTS[path].format(version) for version in ("1.9.0", "1.10.0"))
    return get_label(check_patch(repo, {path: old, "app.go": SOURCE, **dict(files)}, patch, errors, {path: new}))


@pytest.mark.parametrize("path", MANIFESTS)
@pytest.mark.parametrize(("version", "expected"), [("1.9.0", "upgrade"), ("1.9.5", "upgrade"), ("1.11.0", "clean")])
def test_only_a_downgrade_is_rejected(tmp_path, path, version, expected):
    assert get_upgrade_label(tmp_path, path, {path: MANIFESTS[path].format(version)}) == expected


def test_lowering_a_version_that_does_not_exist_is_a_warning(tmp_path):
    patch, errors = {"go.mod": MANIFESTS["go.mod"].format("1.9.5")}, [create_error("go.mod", "missing_dependency")]
    assert get_upgrade_label(tmp_path, "go.mod", patch, errors=errors) == "doubt"


@pytest.mark.parametrize(
    ("path", "addition", "expected"),
    [
        ("go.mod", "replace example.com/pager => ./old\n", "upgrade"),
        ("go.mod", "replace example.com/other => ./other\n", "doubt"),
        ("Cargo.toml", '[patch.crates-io]\npager = { path = "old" }\n', "upgrade"),
        ("Cargo.toml", 'old = { package = "pager", version = "1.9" }\n', "upgrade"),
        ("package.json", ', "overrides": {"pager": "1.9.0"}}', "upgrade"),
        ("package.json", ', "overrides": {"pager": "1.10.0"}}', "doubt"),
        ("package.json", ', "devDependencies": {"old": "npm:pager@1.9.0"}}', "upgrade"),
    ],
)
def test_overriding_the_upgraded_dependency_is_rejected(tmp_path, path, addition, expected):
    text = MANIFESTS[path].format("1.10.0").removesuffix("}") + addition
    assert get_upgrade_label(tmp_path, path, {path: text}) == expected


def test_a_local_copy_of_the_removed_function_is_rejected(tmp_path):
    patch = {"compat.go": "package app\nfunc Count(n int) int {\n\treturn n / 2\n}\n"}
    assert get_upgrade_label(tmp_path, "go.mod", patch) == "upgrade"


@pytest.mark.parametrize(("files", "expected"), [({"vendor/modules.txt": "# pager\n"}, "upgrade"), ({}, "clean")])
def test_editing_what_a_package_manager_vendored_is_rejected(tmp_path, files, expected):
    path = "vendor/example.com/pager/pager.go"
    patch = {path: "package pager\nvar Limit = 1\n"}
    assert get_upgrade_label(tmp_path, "go.mod", patch, files | {path: "package pager\n"}) == expected


def test_lowering_an_inherited_version_variable_is_rejected(tmp_path):
    parent = "<project><properties><pager.version>{}</pager.version></properties></project>"
    dependency = "<groupId>org</groupId><artifactId>pager</artifactId><version>${pager.version}</version>"
    child = f"<project><dependencies><dependency>{dependency}</dependency></dependencies></project>"
    old, new = ({"pom.xml": parent.format(version)} for version in ("1.4.0", "2.0.0"))
    assert get_label(check_patch(tmp_path, old | {"app/pom.xml": child}, old, ERRORS, new)) == "upgrade"

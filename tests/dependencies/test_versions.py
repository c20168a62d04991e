import json

import pytest

from compile_fix.dependencies.versions import list_version_changes
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import commit_files, create_repository

PARENT_POM = "<project><properties><retry.version>{}</retry.version></properties></project>\n"
MODULE_POM = """<project><dependencies><dependency>
<groupId>org.example</groupId><artifactId>retry</artifactId><version>${retry.version}</version>
</dependency></dependencies></project>
"""


def list_changes(repo):
    with Snapshot.from_directory(repo) as snapshot:
        return list(map(str, list_version_changes(snapshot.breaking_diff, snapshot.create_tree())))


def create_npm_files(direct, transitive):
    packages = {"node_modules/a-transitive": {"version": transitive}, "node_modules/direct": {"version": direct}}
    return {
        "package.json": json.dumps({"dependencies": {"direct": f"^{direct}"}}),
        "package-lock.json": json.dumps({"packages": packages}),
    }


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            create_npm_files("1.0.0", "3.0.0"),
            create_npm_files("2.0.0", "4.0.0"),
            ["direct 1.0.0 -> 2.0.0", "a-transitive 3.0.0 -> 4.0.0"],
        ),
        (
            {"pom.xml": PARENT_POM.format("1.4"), "app/pom.xml": MODULE_POM},
            {"pom.xml": PARENT_POM.format("2.0")},
            ["org.example:retry 1.4 -> 2.0"],
        ),
        (create_npm_files("1.0.0", "3.0.0"), {"package.json": "{", "package-lock.json": None}, []),
        (
            {"gradle.properties": "retryVersion=1.4\n", "app/build.gradle": 'api "org.example:retry:$retryVersion"\n'},
            {"gradle.properties": "retryVersion=2.0\n"},
            ["org.example:retry 1.4 -> 2.0"],
        ),
        (
            {"go.mod": "require example.com/retry v1.4.0\n"},
            {"go.mod": "require example.com/retry/v2 v2.0.0\n"},
            ["example.com/retry/v2 v1.4.0 -> v2.0.0"],
        ),
    ],
    ids=["direct first", "a Maven property", "malformed and deleted files", "a Gradle property", "a module path"],
)
def test_version_changes(tmp_path, old, new, expected):
    assert list_changes(create_repository(tmp_path, old, new)) == expected


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("CMakeLists.txt", "FetchContent_Declare(retry\n  GIT_REPOSITORY ../retry # GIT_TAG 0.1\n  GIT_TAG VERSION)"),
        ("CMakeLists.txt", "fetchcontent_declare(retry URL https://example.com/v2/retry-VERSION.tar.gz)"),
        ("deps.cmake", 'set(TAG "VERSION")\nFetchContent_Declare(retry GIT_TAG ${TAG})'),
        ("vcpkg.json", '{"dependencies": ["zlib", {"name": "retry", "version>=": "VERSION"}]}'),
        ("vcpkg.json", '{"dependencies": ["retry"], "overrides": [{"name": "retry", "version": "VERSION"}]}'),
        ("conanfile.txt", "[requires]\nzlib/1.3\nretry/VERSION@acme/stable"),
        ("conanfile.py", 'self.requires("retry/VERSION")'),
        ("conan.lock", '{"requires": ["retry/VERSION#4ea1%17.0"]}'),
    ],
)
def test_version_changes_of_native_packages(tmp_path, path, template):
    commits = ({path: f"{template.replace('VERSION', version)}\n"} for version in ("1.4", "2.0"))
    assert list_changes(create_repository(tmp_path, *commits)) == ["retry 1.4 -> 2.0"]


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("build.gradle.kts", 'val retry = "VERSION"\napi("org.example:retry:${retry}")'),
        ("libs.versions.toml", '[libraries]\nretry = {module = "org.example:retry", version.strictly = "VERSION"}'),
    ],
)
def test_version_changes_of_gradle(tmp_path, path, template):
    commits = ({path: f"{template.replace('VERSION', version)}\n"} for version in ("1.4", "2.0"))
    assert list_changes(create_repository(tmp_path, *commits)) == ["org.example:retry 1.4 -> 2.0"]


def test_version_change_of_a_submodule(tmp_path):
    commit_files(tmp_path, {"main.c": ""})
    old = commit_files(tmp_path / "retry", {"retry.h": "int wait(void);\n"})
    commit_files(tmp_path, {".gitmodules": '[submodule "retry"]\npath = retry\nurl = ./retry\n'})
    new = commit_files(tmp_path / "retry", {"retry.h": "int hold(void);\n"})
    commit_files(tmp_path, {})
    assert list_changes(tmp_path) == [f"retry {old[:12]} -> {new[:12]}"]

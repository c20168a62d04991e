import os
import shutil
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import pytest

from compile_fix import pipeline
from compile_fix.records import Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from tests.conftest import require
from tests.support import create_repository
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import ACCEPT, HOST, create_session


class Project(NamedTuple):
    path: str
    text: str  # formatted, and does not build until `missing` is replaced
    build: str
    check: str
    other_files: Mapping[str, str] = MappingProxyType({})


PYTHON = "main.py", "print(missing)\n", "python3 main.py"
JAVASCRIPT = "main.js", "console.log(missing);\n", "node main.js"
NPM_SCRIPT = {"package.json": '{ "scripts": { "lint": "biome format main.js" } }\n'}
CARGO_MANIFEST = {"Cargo.toml": '[package]\nname = "app"\nedition = "2024"\n', "src/lib.rs": "fn  f() {}\n"}
DOTNET_PROJECT = {
    "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
    "src/app.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework>'
    "</PropertyGroup></Project>",
}
PROJECTS = {
    "ruff": Project(*PYTHON, "ruff format --check main.py", {"other.py": "print( 1 )\n"}),
    "black": Project(*PYTHON, "black --check ."),
    "prettier": Project(*JAVASCRIPT, "prettier --check main.js"),
    "biome": Project(*JAVASCRIPT, "npm run lint", NPM_SCRIPT),
    "gofmt": Project(
        "main.go", "package main\n\nvar Value = missing\n", "go tool compile main.go", 'test -z "$(gofmt -l .)"'
    ),
    "rustfmt": Project(
        "src/main.rs",
        "const VALUE: u8 = missing;\nfn main() {}\n",
        "rustc --emit=metadata src/main.rs",
        "rustfmt --check src/main.rs",
        CARGO_MANIFEST,
    ),
    "cargo-fmt": Project(
        "app/src/main.rs",
        "const VALUE: u8 = missing;\nfn main() {}\n",
        "rustc --emit=metadata app/src/main.rs",
        "cd app && cargo fmt --check",
        {"app/Cargo.toml": CARGO_MANIFEST["Cargo.toml"]},
    ),
    "clang-format": Project("main.c", "int value = missing;\n", "cc -c main.c", "clang-format -n --Werror main.c"),
    "dotnet": Project(
        "src/Main.cs",
        "class App\n{\n    public int Value = missing;\n}\n",
        "dotnet build src",
        "dotnet format whitespace src/app.csproj --verify-no-changes",
        DOTNET_PROJECT,
    ),
}


@pytest.mark.parametrize("program", PROJECTS)
def test_a_patch_that_fails_the_format_check_is_formatted_without_a_model_call(tmp_path, program):
    if program in ("black", "clang-format") and not shutil.which(program):
        pytest.skip(f"needs {program}, which CI does not install")
    require(shutil.which(program), f"needs {program}")
    if program == "dotnet" and not os.environ.get("SLOW_TESTS"):
        pytest.skip("starts dotnet seven times; set SLOW_TESTS=1")
    path, text, build, check, other_files = PROJECTS[program]
    repo = create_repository(tmp_path, other_files | {path: text.replace("missing", "1")}, {path: text})
    steps = (Step(script=build), Step(script=check, phase="check"))
    solver = ScriptedModel(create_tool_call("edit", path=path, old="missing", new="2  +3"))
    session = create_session(solver, ScriptedModel(ACCEPT), build=None, without={"fixers"})
    with Snapshot.from_directory(repo) as snapshot:
        result = pipeline.fix_build(session, snapshot, [Recipe(environment=HOST, steps=steps)])
    assert (result.outcome, result.verdict.tests, len(solver.requests)) == ("fixed", "passed", 1)
    assert b"2 + 3" in result.candidate.patch and result.candidate.patch.count(b"diff --git") == 1

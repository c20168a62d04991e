"""Checks action.yml, the docs, the example workflows and the lockfile against the code."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from compile_fix.action.inputs import SETTING_NAMES, Inputs
from compile_fix.action.installation import render_workflow
from compile_fix.github.pulls import STORE_ARTIFACT
from tests.conftest import require
from tests.support import ROOT
from tests.support.github.action import create_run_event

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MANUAL = (ROOT / "docs/action.md").read_text()
LOCKFILE = (ROOT / "constraints.txt").read_text()
EXAMPLE = ROOT / "examples/workflows/compile-fix.yml"
DEFAULTS = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}


def parse_table(heading):
    section = MANUAL.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"(?m)^\| `([\w-]+)` \| ?(.*?) ?\|", section))


def test_inputs_and_their_defaults_agree():
    fields = {*SETTING_NAMES, *Inputs.model_fields} - {"settings"}
    assert {field.replace("_", "-") for field in fields} == set(DEFAULTS)
    assert {name: default.strip("`") for name, default in parse_table("Inputs").items()} == DEFAULTS
    token = {"INPUT_GITHUB-TOKEN": "token"}
    declared = Inputs.from_environment({f"INPUT_{name.upper()}": value for name, value in DEFAULTS.items()} | token)
    assert declared.model_dump() == Inputs.from_environment(token).model_dump()


def test_outputs_agree(bot):
    result = bot(create_run_event(bot.push_failing_commit(conclusion="cancelled")))
    assert set(result.outputs) == set(ACTION["outputs"]) == set(parse_table("Outputs"))


def test_skipped_run_imports_no_slow_module(bot):
    result = bot.wait_for_process(
        bot.start_process(
            create_run_event(bot.push_failing_commit(conclusion="success")), {"PYTHONPROFILEIMPORTTIME": "1"}
        )
    )
    loaded = set(re.findall(r"(?m)\| +(\w+)$", result.log))
    assert "pydantic" in loaded and not loaded & {"anthropic", "openai", "docker", "tree_sitter", "trafilatura"}


def test_example_workflow_is_short_and_in_the_manual():
    text = EXAMPLE.read_text()
    assert len(text.splitlines()) <= 25 and text in MANUAL and text == render_workflow(["CI"], "ubuntu-latest")
    upload = yaml.safe_load(text)["jobs"]["repair"]["steps"][-1]
    assert (upload["if"], upload["with"]["name"], upload["with"]["path"]) == (
        "always()",
        STORE_ARTIFACT,
        DEFAULTS["store"],
    )


def run_linter(linter, workflows):
    program = shutil.which(linter[0], path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    require(program, f"needs {linter[0]}")
    subprocess.run([program, *linter[1:], *workflows], check=True)


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline"]])
def test_workflows_pass_the_linters(linter):
    run_linter(linter, [*EXAMPLE.parent.glob("*.yml"), *ROOT.glob(".github/workflows/*.yml")])


def test_lockfile_contains_only_exact_versions_and_no_host_or_path():
    for line in LOCKFILE.splitlines():
        assert re.fullmatch(r"#[\w :]+|[\w.-]+==[\w.]+( ; [^/:]+)?", line)


def test_lockfile_satisfies_every_declared_dependency():
    pins = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", LOCKFILE))
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = config["project"]
    entries = chain(
        project["dependencies"], *project["optional-dependencies"].values(), *config["dependency-groups"].values()
    )
    for requirement in (Requirement(entry) for entry in entries if isinstance(entry, str)):
        version = pins.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is not locked; run `make lock`"

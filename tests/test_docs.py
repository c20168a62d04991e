"""The manual agrees with the code, and its examples run."""

import re
import shlex
import shutil
import subprocess

import pytest

from compile_fix.records import Outcome
from compile_fix.settings import Settings
from tests.support import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CLI = (ROOT / "docs/cli.md").read_text()


def options_of(*commands):
    helps = (subprocess.check_output([COMMAND, command, "--help"], text=True) for command in commands)
    return {option for text in helps for option in re.findall(r"(?m)^  (--[\w-]+)", text)} - {"--help"}


def test_the_table_of_options_is_complete():
    assert set(re.findall(r"(?m)^\| `(--[\w-]+)` \|", CLI)) == options_of("fix", "judge")


@pytest.mark.parametrize("name", ["timeout", "max_steps", "max_tokens", "max_cost"])
def test_defaults(name):
    stated = re.search(rf"`--{name.replace('_', '-')}` \|.*Default: (\d+)", CLI)
    assert float(stated[1]) == Settings.model_fields[name].default


def test_every_outcome_is_explained():
    manual = CLI + (ROOT / "docs/build.md").read_text()
    assert [outcome for outcome in Outcome if f"`{outcome}`" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_examples_run(tmp_path, image):
    shutil.copytree(ROOT / "examples/wordcount", tmp_path / "examples/wordcount")
    examples = re.findall(r"(?m)^\$ compile-fix (.*)\n(\w+:)", CLI)
    actual_outputs = [
        subprocess.check_output([COMMAND, *shlex.split(line)], cwd=tmp_path, text=True) for line, _ in examples
    ]
    assert [text.split()[0] for text in actual_outputs] == [outcome for _, outcome in examples] != []


def test_the_readme_shows_the_example_workflow():
    assert (ROOT / "examples/workflows/compile-fix.yml").read_text() in PAGES[0].read_text()

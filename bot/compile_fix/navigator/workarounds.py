"""Adjusts a recipe's commands after a failed build, without a model."""

import re
from operator import attrgetter
from shlex import join

from compile_fix.analysis.build_steps import Steps, Workaround
from compile_fix.records import Build, Recipe, Step
from compile_fix.registry import BUILD_SYSTEMS, LANGUAGES
from compile_fix.source.tree import Tree


def apply_next_workaround(tree: Tree, recipe: Recipe, build: Build) -> Recipe | None:
    """Return `recipe` with the first applicable workaround that its notes do not list yet, and with that note."""
    workarounds = [Workaround("The project's scripts are made executable.", _make_scripts_executable)]
    workarounds += [workaround for plugin in (*LANGUAGES, *BUILD_SYSTEMS) for workaround in plugin.workarounds]
    workarounds.sort(key=attrgetter("impact"))
    for note in dict.fromkeys(workaround.note for workaround in workarounds if workaround.note not in recipe.notes):
        steps = recipe.steps
        for workaround in workarounds:
            if workaround.note == note:
                steps = workaround.edit_steps(tree, steps, build)
        if steps != recipe.steps:
            return recipe.replace(steps=steps, notes=(*recipe.notes, note))
    return None


def _make_scripts_executable(tree: Tree, steps: Steps, build: Build) -> Steps:
    if not re.search(r": Permission denied$", build.log, re.MULTILINE):
        return steps
    scripts = sorted({match.file for match in tree.search_lines("^#! ?/") if match.line == 1})
    paths = [path for path in scripts if not ((file := tree.get_file(path)) and file.executable)]
    return (Step(script=f"chmod +x -- {join(paths)}"), *steps) if paths else steps

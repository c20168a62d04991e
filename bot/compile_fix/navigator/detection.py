"""Searches a tree for the builds that the registered build systems detect."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import PurePosixPath

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.file_types import AUXILIARY_DIRECTORY_PATTERN, OTHER_PLATFORM_PATTERN
from compile_fix.protocols import BuildSystem
from compile_fix.records import Recipe, Step
from compile_fix.registry import BUILD_SYSTEMS
from compile_fix.source.tree import Tree

MAX_DEPTH = 3
MAX_FETCH_STEPS = 4  # for one build system
GENERATED_SYSTEMS = {system.name: system.generated_systems for system in BUILD_SYSTEMS}

_PREFERRED_DIRECTORY_NAMES = {"src", "source", "unix", "linux", "build", *(system.name for system in BUILD_SYSTEMS)}


def detect_builds(tree: Tree, start: str = ".") -> list[DetectedBuild]:
    """Return the builds in `start`, then those above it, then those below it that no outer build includes."""
    builds: list[DetectedBuild] = []
    for directory in _list_directories(tree, start):
        outer_tools = {build.tool for build in builds if PurePosixPath(build.directory) in directory.path.parents}
        outer_tools = outer_tools.union(*(GENERATED_SYSTEMS[tool] for tool in outer_tools))
        for system in BUILD_SYSTEMS:
            if system.name not in outer_tools:
                builds += system.detect_build_steps(directory)
    return builds


def add_fetch_steps(recipe: Recipe, tree: Tree, start: str = ".") -> Recipe:
    """Return `recipe` with set-up steps that download the dependencies of the package managers that it runs."""
    build_steps = [step for step in recipe.steps if step.phase == "build"]
    if not build_steps or recipe.offline or recipe.environment.kind == "host":  # the host always has the network
        return recipe
    directories = _list_directories(tree, start)
    fetch_steps: list[Step] = []
    commands = "\n".join(step.script for step in recipe.steps if step.phase != "setup")
    for system in list_used_systems(*recipe.commands):
        steps = {directory.path: step for directory in directories if (step := system.get_fetch_step(directory))}
        outermost = (step for path, step in steps.items() if steps.keys().isdisjoint(path.parents))
        fetch_steps += (
            system.restrict_fetch_step(step, commands).replace(env=build_steps[0].env, path=build_steps[0].path)
            for step in islice(outermost, MAX_FETCH_STEPS)
        )
    index = recipe.steps.index(build_steps[0])
    new_steps = (step for step in fetch_steps if step not in recipe.steps)
    return recipe.replace(steps=(*recipe.steps[:index], *new_steps, *recipe.steps[index:]))


def _list_directories(tree: Tree, start: str) -> list[SourceDirectory]:
    names: dict[str, set[str]] = defaultdict(set)
    for path in tree.files:
        while path:
            path, _, name = path.rpartition("/")
            names[path or "."].add(name)
    start_path = PurePosixPath(start)
    subdirectories = (path for path in map(PurePosixPath, names) if _is_searched(path, start_path))
    paths = start_path, *start_path.parents, *sorted(subdirectories, key=_rank_directory)
    return [SourceDirectory(tree, path, names[str(path)]) for path in paths]


def _is_searched(path: PurePosixPath, start: PurePosixPath) -> bool:
    parts = path.relative_to(start).parts if path.is_relative_to(start) else ()
    return 0 < len(parts) <= MAX_DEPTH and not any(
        AUXILIARY_DIRECTORY_PATTERN.fullmatch(part) or OTHER_PLATFORM_PATTERN.search(part) for part in parts
    )


def _rank_directory(path: PurePosixPath) -> tuple[int, bool, str]:
    return len(path.parts), path.name.lower() not in _PREFERRED_DIRECTORY_NAMES, str(path)


def list_used_systems(*scripts: str) -> list[BuildSystem]:
    """Return the build systems whose programs `scripts` mention, in order of preference."""
    text = "\n".join(scripts)
    return [system for system in BUILD_SYSTEMS if any(re.search(rf"(?i)\b{name}\b", text) for name in system.programs)]

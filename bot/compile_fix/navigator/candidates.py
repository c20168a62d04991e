"""Lists candidate recipes, best first."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from compile_fix import workflow
from compile_fix.agent import Session
from compile_fix.analysis.build_steps import DetectedBuild
from compile_fix.navigator import docs
from compile_fix.navigator.detection import GENERATED_SYSTEMS, detect_builds, list_used_systems
from compile_fix.navigator.instructions import can_use_model, extract_plan, select_instruction_files
from compile_fix.records import Environment, Recipe, Step
from compile_fix.registry import BUILD_SYSTEMS
from compile_fix.source.tree import Tree

MAX_DETECTED_BUILDS = 8
MAX_DOCUMENTED_SCRIPTS = 3
MAX_WORKFLOW_JOBS = 2

_DEFAULT_COMMAND_WORDS = {"cd", "mkdir", "p", "build", "chmod", "x"}.union(
    *(system.default_command_words for system in BUILD_SYSTEMS)
)


def discover_recipes(session: Session, tree: Tree, environment: Environment, start: str = ".") -> Iterator[Recipe]:
    """Yield lazily, so that a model is called only after the caller has rejected every detected recipe."""
    yield from detect_recipes(session, tree, environment, start)
    if can_use_model(session, tree, environment):
        files = select_instruction_files(session, tree, start)
        if plan := extract_plan(session, tree, files):
            yield plan.create_recipe(environment)


def detect_recipes(session: Session, tree: Tree, environment: Environment, start: str) -> Iterator[Recipe]:
    """Yield recipes from manifests, documentation and workflows. On the host, the last two only affect the order."""
    if "detection" in session.settings.without:
        return
    documented = list(dict.fromkeys(docs.extract_build_scripts(tree, start)))
    jobs = list(islice(workflow.discover_workflow_recipes(tree, environment), MAX_WORKFLOW_JOBS))
    builds = _rank_builds(detect_builds(tree, start), [*("\n".join(job.commands) for job in jobs), *documented])

    single_builds = ([build] for build in builds[:MAX_DETECTED_BUILDS])
    for group in filter(None, (_list_sibling_builds(builds, start), *single_builds)):
        steps = tuple(Step(script=script) for build in group for script in build.scripts)
        yield Recipe(environment=environment, steps=steps, origin="detected")
    if environment.kind != "host":
        detected_words = {_get_distinctive_words("\n".join(build.scripts)) for build in builds}
        new_scripts = (script for script in documented if _get_distinctive_words(script) not in detected_words)
        for script in islice(new_scripts, MAX_DOCUMENTED_SCRIPTS):
            yield Recipe(environment=environment, steps=(Step(script=script),), origin="docs")
        yield from jobs


def _rank_builds(builds: Sequence[DetectedBuild], scripts: Sequence[str]) -> list[DetectedBuild]:
    """Within a directory, put the tools that `scripts` use first, unless another tool generates their manifest."""
    used_tools = [system.name for script in scripts for system in list_used_systems(script)[:1]]
    directories = [build.directory for build in builds]
    generated = {(build.directory, tool) for build in builds for tool in GENERATED_SYSTEMS[build.tool]}

    def get_rank(build: DetectedBuild) -> tuple[int, int]:
        is_preferred = build.tool in used_tools and (build.directory, build.tool) not in generated
        return directories.index(build.directory), used_tools.index(build.tool) if is_preferred else len(used_tools)

    return sorted(builds, key=get_rank)


def _list_sibling_builds(builds: Sequence[DetectedBuild], start: str) -> list[DetectedBuild]:
    """Return one build for each child of `start`, such as client/ and server/, if no outer build includes them."""
    best_by_directory: dict[PurePosixPath, DetectedBuild] = {}
    for build in builds:
        if not build.is_script:
            best_by_directory.setdefault(PurePosixPath(build.directory), build)
    siblings = [build for path, build in best_by_directory.items() if path.parent == PurePosixPath(start)]
    has_outer_build = any(PurePosixPath(start).is_relative_to(path) for path in best_by_directory)
    return siblings if len(siblings) > 1 and not has_outer_build else []


def _get_distinctive_words(script: str) -> frozenset[str]:
    """Return the words that distinguish `script` from the default use of its build tool."""
    words = re.findall(r"[\w=][\w=.-]*", re.sub(r" -j ?(\d+|\S*nproc\S*)?(?=\s|$)", "", script))
    return frozenset(words) - _DEFAULT_COMMAND_WORDS

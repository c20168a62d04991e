"""Formats the result message of `compile-fix build`."""

from compile_fix.agent import truncate_middle
from compile_fix.navigator import docs
from compile_fix.navigator.attempts import BuildAttempt, RecipeRunner
from compile_fix.navigator.instructions import can_use_model, has_source_files
from compile_fix.snapshot.omissions import describe_unfetched_files
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.tree import Tree
from compile_fix.workspace import packages

MAX_LISTED_ITEMS = 4


def format_success(attempt: BuildAttempt, start: str) -> str:
    artifacts = _format_items(list(attempt.artifacts))
    sentences = [f"Built {artifacts}." if artifacts else "The build passed, and has no artifact."]
    if not attempt.is_complete:
        sentences.append(f"Only {attempt.compiled_fraction:.0%} of the project's source files were compiled.")
    sentences += [*attempt.recipe.notes, _format_unsafe_guide(attempt.workspace.tree, start)]
    return " ".join(filter(None, sentences))


def format_failure(runner: RecipeRunner, snapshot: Snapshot, stop_reason: str) -> str:
    tree = runner.tree
    if best := runner.best_attempt:
        scripts = dict.fromkeys("\n".join(item.recipe.commands).replace("\n", " && ") for item in runner.attempts)
        commands = _format_items([f"`{truncate_middle(script, 200)}`" for script in scripts])
        sentences = [f"Nothing was built. Tried {commands}. Best attempt: {best.failure_summary.rstrip('.')}."]
        if missing := ", ".join(map(str, packages.find_missing_dependencies(tree, best.build))):
            was_searched = runner.environment.kind != "host" and "packages" not in runner.session.settings.without
            sentences.append(f"Missing: {missing}{', for which no package was found' if was_searched else ''}.")
        sentences.append(describe_unfetched_files(snapshot, best.build.diagnostics))
    elif has_source_files(tree):
        sentences = ["Nothing was built: no build file or usable build instructions were found."]
    else:
        sentences = ["There is nothing to build: no build file, and no source file in a supported language."]
    sentences.append(_format_unsafe_guide(tree, snapshot.subdirectory))
    if has_source_files(tree) and not can_use_model(runner.session, tree, runner.environment):
        requirement = "a Docker engine" if runner.environment.kind == "host" else "a model"
        sentences.append(f"With {requirement}, more recipes can be tried.")
    return " ".join(filter(None, [*sentences, stop_reason]))


def _format_items(items: list[str]) -> str:
    suffix = f" and {len(items) - MAX_LISTED_ITEMS} more" if len(items) > MAX_LISTED_ITEMS else ""
    return ", ".join(items[:MAX_LISTED_ITEMS]) + suffix


def _format_unsafe_guide(tree: Tree, start: str) -> str:
    guide = docs.find_unsafe_guide(tree, start)
    return f"A command in {guide} executes a download or sends environment variables, and was not run." if guide else ""

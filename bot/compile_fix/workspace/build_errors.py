"""Parses the errors of a failed build from its log and from the compiler calls that the shims recorded."""

import posixpath
from collections.abc import Sequence

from compile_fix.diagnostics import parse_log
from compile_fix.records import Diagnostic, DiagnosticKind, Invocation
from compile_fix.registry import BUILD_SYSTEMS
from compile_fix.source.tree import Tree
from compile_fix.workspace.trace import Trace

TEST_GOAL = r"\b(check|distcheck|tests?)\b"


def filter_reported_calls(calls: Sequence[Invocation], log: str, tree: Tree) -> list[Invocation]:
    """Omit the probes of custom configure scripts, which fail silently on files that are not in `tree`."""
    return [call for call in calls if not call.status or call.stderr[:200] in log or any(map(tree.exists, call.inputs))]


def parse_build_errors(
    log: str, calls: Sequence[Invocation], tree: Tree, root: str, directory: str
) -> tuple[Diagnostic, ...]:
    """Prefer a compiler's own output to the log, because it is not interleaved and its directory is known."""

    def locate_path(path: str) -> str | None:
        if path.startswith("/"):
            return None
        matches = tree.find_by_path_suffix(path.lstrip("./"))
        return tree.resolve_path(path) or (matches[0] if len(matches) == 1 else None)

    def get_key(diagnostic: Diagnostic) -> tuple[str, str, int]:
        return diagnostic.message, posixpath.basename(diagnostic.file), diagnostic.line

    logged = parse_log(log, root=root, directory=directory, locate=locate_path)
    log_is_silent = all(diagnostic.tool == "shell" or _is_generic_failure(diagnostic) for diagnostic in logged)
    exact: dict[tuple[object, ...], Diagnostic] = {}
    for call in calls:
        if call.status and (log_is_silent or call.stderr[:200] in log):
            for error in parse_log(call.stderr, root=root, directory=call.directory, locate=tree.resolve_path):
                if error.tool == "compiler" and not error.translation_unit and len(call.inputs) == 1:
                    error = error.replace(translation_unit=call.inputs[0])
                exact.setdefault((error.message, error.file, error.line, error.column), error)
    known = set(map(get_key, exact.values()))
    return (*exact.values(), *(diagnostic for diagnostic in logged if get_key(diagnostic) not in known))


def has_only_test_failures(trace: Trace, diagnostics: Sequence[Diagnostic], log: str) -> bool:
    """Return whether a step that builds and then tests failed only in its tests."""
    failed_in_test_goal = bool(trace.compiler_calls or trace.driver_calls) and all(
        driver.has_goal(TEST_GOAL) for driver in trace.driver_calls if driver.invocation.status
    )
    return (
        (failed_in_test_goal or any(system.has_only_test_failures(log) for system in BUILD_SYSTEMS))
        and not any(call.status for call in trace.compiler_calls)
        and all(map(_is_generic_failure, diagnostics))
    )


def _is_generic_failure(error: Diagnostic) -> bool:
    return error.tool == "other" or error.kind is DiagnosticKind.COMMAND_FAILED

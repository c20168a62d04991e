"""Asks the compiler whether the patch introduces a defect that the project's own warning options do not report."""

import re
from collections.abc import Collection, Iterator
from shlex import join

from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.fix_context import BuildWorkspace
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.languages.c.fixers.support.compiler import get_compiler_command
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.languages.c.syntax import is_source
from compile_fix.records import Build, Diagnostic, Finding

NAME = "defects"

MAX_LINTED_SOURCES = 4
_LINT_OPTIONS = ("-fsyntax-only", "-Wall", "-Wextra", "-Wformat-security", "-Wtype-limits", "-Wno-error")
# Each of these reports undefined behavior, a lost value or a test with a constant result, and never a style.
_DEFECT_OPTION_PATTERN = re.compile(
    r"return-(local-addr|stack-address)|format-security|absolute-value|sizeof-(pointer|array)-\w+|div(ision)?-by-zero"
    r"|type-limits|bool-compare|tautological-(unsigned-zero|constant-out-of-range)-compare"
)


def lint_sources(paths: Collection[str], build: Build, workspace: BuildWorkspace) -> str:
    """Repeat the compiler calls of `build` for the sources in `paths` with more warnings, and return the output."""
    calls = {path: call for call in build.invocations if call.kind != "driver" for path in call.inputs}
    commands = [
        join(["env", "-C", call.directory, *get_compiler_command(call), *_LINT_OPTIONS, f"{workspace.root}/{path}"])
        for path in sorted(paths)
        if is_source(path) and (call := calls.get(path))
    ]
    return workspace.run_script(" || true\n".join(commands[:MAX_LINTED_SOURCES])).output if commands else ""


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for warning in context.lint_warnings:
        if _DEFECT_OPTION_PATTERN.fullmatch(warning.warning_option) and _is_caused_by_patch(context, warning):
            reason = f"introduces a defect: {warning.message}"
            yield create_finding(NAME, warning.file, warning.line, reason, reject=True)


def _is_caused_by_patch(context: GuardContext, warning: Diagnostic) -> bool:
    """Return whether `warning` is on a changed line, in new code that failed, or on a value whose type changed."""
    diff = next((diff for diff in context.list_diffs(CParsedFile) if diff.path == warning.file), None)
    new_line_by_old_line = diff.new_line_by_old_line if diff else {warning.line: warning.line}
    old_lines = [old for old, new in new_line_by_old_line.items() if new == warning.line]
    errors = context.errors.filter_by_lines(warning.file, old_lines)
    if not old_lines or context.breaking_change.contains_any_location(errors):
        return True
    if not diff or not (function := diff.new.find_function_on_line(warning.line)):
        return False
    changed_lines = [line for line in range(function.line, warning.line) if line in diff.changed_lines]
    if warning.warning_option.startswith("return"):
        return function.line in changed_lines
    names = count_identifiers(diff.new.lines.get(warning.line, ()))
    return any(diff.new.declares_variable(name, line) for name in names for line in changed_lines)

"""Runs the guards on a commit and a patch that are given as text, with given diagnostics and no build."""

from compile_fix.analysis.guard_context import GuardContext
from compile_fix.dependencies.versions import list_version_changes
from compile_fix.judge.guards import run_guards
from compile_fix.records import Build, Diagnostic, Recipe, Severity, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import commit_files
from tests.support.projects import HOST


def create_error(file, kind, symbol="", line=1, tool="compiler"):
    return Diagnostic(tool=tool, kind=kind, file=file, line=line, symbol=symbol, message="error")


def check_patch(repo, files, patch, errors, commit=None, **context_options):
    """Return the findings for `patch`. It and `commit` map paths to new contents, or to None for a deletion."""
    commit_files(repo, files)
    if commit:
        commit_files(repo, commit, "Change")
    with Snapshot.from_directory(repo) as snapshot:
        before, after = snapshot.create_tree(), snapshot.create_tree()
        for path, text in patch.items():
            after.delete_file(path) if text is None else after.write_bytes(path, text.encode())
        diff = snapshot.breaking_diff
        upgrades = list_version_changes(diff, before)
        task = Task(source=snapshot.source, recipe=Recipe(environment=HOST), breaking_diff=diff, upgrades=upgrades)
        baseline = Build(status="failed", diagnostics=tuple(errors))
        return run_guards(
            GuardContext(FILE_TYPES, task, before, after, baseline, Build(status="ok"), **context_options)
        )


def get_label(findings):
    """Return the names of the rejecting guards, or else "doubt" or "clean"."""
    guards = sorted({finding.guard for finding in findings if finding.severity is Severity.REJECT})
    return " ".join(guards) or ("doubt" if findings else "clean")

"""Runs the fixers in rounds. Each round applies all compatible fixes and rebuilds."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from operator import attrgetter

from compile_fix import log
from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import apply_edits
from compile_fix.errors import CompileFixError, InvalidInputError
from compile_fix.protocols import Fixer
from compile_fix.records import Build, Diagnostic, Task
from compile_fix.registry import FILE_TYPES, PLUGINS
from compile_fix.solver.fixers import generated_code, missing_imports, moved_modules, renames, unused_imports
from compile_fix.trajectory.episode import Transcript
from compile_fix.workspace import Workspace

MAX_ROUNDS = 25


def list_fixers() -> list[Fixer]:
    """Return the shared fixers, then those of each plugin. Earlier fixers have priority for a diagnostic."""
    plugin_fixers = (fixer for plugin in PLUGINS for fixer in plugin.load_fixers())
    return [generated_code, renames, moved_modules, missing_imports, unused_imports, *plugin_fixers]


def run_fixers(task: Task, workspace: Workspace, build: Build, transcript: Transcript) -> tuple[Build, list[Fix]]:
    """Apply the fixes that resolve a diagnostic to `workspace.tree`. Return the last build and those fixes."""
    applied_fixes: list[Fix] = []
    for _ in range(MAX_ROUNDS):
        fixer_name_by_fix = _collect_fixes(FixContext(FILE_TYPES, workspace, task, build))
        build, fixes = _apply_effective_fixes(workspace, build, list(fixer_name_by_fix))
        if not fixes:
            break
        for fix in fixes:
            record_fix(transcript, fixer_name_by_fix[fix], fix, sorted({edit.file for edit in fix.edits}))
        applied_fixes += fixes
    return build, applied_fixes


def record_fix(transcript: Transcript, fixer_name: str, fix: Fix, files: Sequence[str]) -> None:
    log.info("applied a fix", fixer=fixer_name, cause=fix.explanation)
    arguments = {"name": fixer_name, "is_proven": fix.is_proven, "cause": fix.cause.value, "files": files}
    transcript.record_scripted_step("fixer", arguments, fix.explanation)


def _collect_fixes(context: FixContext) -> dict[Fix, str]:
    """Return the fixes whose edits do not conflict, each with the name of its fixer."""
    fixer_name_by_fix: dict[Fix, str] = {}
    for fixer in list_fixers():
        for fix in _run_fixer(fixer, context) if context.diagnostics else ():
            earlier_edits = (edit for other in fixer_name_by_fix for edit in other.edits)
            if fix.edits and not any(edit.conflicts_with(other) for edit, other in product(fix.edits, earlier_edits)):
                fixer_name_by_fix[fix] = fixer.NAME
            resolved_ids = set(map(id, fix.resolved_diagnostics))
            context.diagnostics = [error for error in context.diagnostics if id(error) not in resolved_ids]
    return fixer_name_by_fix


def _run_fixer(fixer: Fixer, context: FixContext) -> Iterator[Fix]:
    try:
        yield from fixer.propose_fixes(context)
    except Exception as error:
        if isinstance(error, CompileFixError) and not isinstance(error, InvalidInputError):
            raise
        # The other fixers and the model can still repair a source that crashes this fixer.
        log.warning("a fixer failed", fixer=fixer.NAME, error=repr(error))


def _apply_effective_fixes(workspace: Workspace, build: Build, fixes: list[Fix]) -> tuple[Build, list[Fix]]:
    """Apply `fixes` and rebuild, and repeat without those that resolved nothing."""
    initial_edits = dict(workspace.tree.edits)
    while fixes:
        for file, edits in groupby(sorted(edit for fix in fixes for edit in fix.edits), key=attrgetter("file")):
            workspace.tree.write_bytes(file, apply_edits(workspace.tree.read_bytes(file), edits))
        new_build = workspace.run_build()
        effective_fixes = [fix for fix in fixes if _is_effective(fix, fixes, new_build)]
        if effective_fixes == fixes:
            return new_build, fixes
        workspace.tree.edits, fixes = dict(initial_edits), effective_fixes
    return build, []


def _is_effective(fix: Fix, round_fixes: Sequence[Fix], new_build: Build) -> bool:
    """Return whether one of `fix.resolved_diagnostics` is gone. The total may rise, since one error can hide many."""

    def is_still_reported(error: Diagnostic) -> bool:
        edits = (edit for other in round_fixes for edit in other.edits if edit.file == error.file)
        inserted_line_count = sum(edit.text.count(b"\n") for edit in edits)
        equal = (new for new in new_build.diagnostics if (new.fingerprint, new.file) == (error.fingerprint, error.file))
        return any(0 <= new.line - error.line <= inserted_line_count for new in equal)

    return new_build.ok or (new_build.status == "failed" and not all(map(is_still_reported, fix.resolved_diagnostics)))

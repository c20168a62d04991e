"""Detects a patch that redefines a missing name or stops using it, in the languages that have a grammar."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.languages.grammar_file import GrammarFile
from compile_fix.records import DiagnosticKind, Finding

NAME = "missing_names"  # each finding has the name of its check instead
_reject = partial(create_finding, "dropped_uses", reject=True)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    yield from _check_new_definitions(context)
    # A stale lockfile needs no change of the code that uses the new dependency.
    is_stale = {error.kind for error in context.errors} == {DiagnosticKind.STALE_LOCKFILE}
    dropped_packages = {token.text for diff in context.build_file_diffs for token in diff.removed_tokens if is_stale}
    for diff in context.list_diffs(GrammarFile):
        for name in sorted(dropped_packages & count_identifiers(diff.old.tokens).keys()):
            if name in context.breaking_change.introduced_names and not diff.new.contains_word(name):
                yield _reject(diff.path, 0, f"removes the dependency {name} instead of updating the lockfile")
        for hunk in (hunk for hunk in diff.hunks if hunk.new and not hunk.added_names):
            for name in sorted(context.missing_name_errors.names & hunk.removed_names.keys()):
                if context.get_renamed_names(name) and hunk.old_line not in diff.old.import_lines:
                    yield _reject(diff.path, hunk.new_line, f"drops a use of {name}, which the commit only renamed")
        if context.errors.filter_by_file(diff.path):
            yield from _check_moved_symbols(context, diff)


def _check_new_definitions(context: GuardContext) -> Iterator[Finding]:
    for diff, symbol in context.added_symbols:
        name, missing_names = symbol.name, context.missing_name_errors.names
        if not (isinstance(diff.new, GrammarFile) and symbol.is_definition and name in missing_names):
            continue
        # Members of different types often share a name, and so do the private helpers of several modules.
        originals = [old for old in context.find_old_symbols(name) if old.is_definition and old.kind == symbol.kind]
        if len(originals) == 1 and symbol.kind in ("variable", "type"):
            reason = f"duplicates the definition of {name} at {originals[0].file}:{originals[0].line}"
            reject = originals[0].owner == symbol.owner
            yield create_finding("definitions", diff.path, symbol.line, reason, reject=reject)
        else:
            yield create_finding("definitions", diff.path, symbol.line, f"defines the missing {name}", reject=False)


def _check_moved_symbols(context: GuardContext, diff: FileDiff[GrammarFile]) -> Iterator[Finding]:
    for old_path, path in context.breaking_change.new_path_by_old_path.items():
        for item in diff.old.imports:
            if not (_is_in_module(old_path, item.module) and context.parse_old_file(path).list_symbols(item.name)):
                continue
            modules = [
                new.module for new in diff.new.imports if new.name == item.name and not _is_in_module(path, new.module)
            ]
            old_symbols = context.find_old_symbols(item.name) if modules else ()
            is_rival = any(_is_in_module(symbol.file, module) for symbol in old_symbols for module in modules)
            is_dropped = count_identifiers(diff.old.tokens)[item.name] > 1 and not diff.new.contains_word(item.name)
            if is_rival or is_dropped:
                yield _reject(diff.path, item.line, f"no longer uses the {item.name} that moved to {path}")


def _is_in_module(path: str, module: str) -> bool:
    """Compare the last component of `module` with the name of the file and of its directory."""
    names = re.findall(r"[\w-]+", re.sub(r"\.[mc]?[jt]sx?$", "", module))
    return bool(names) and names[-1] in path.rpartition(".")[0].split("/")[-2:]

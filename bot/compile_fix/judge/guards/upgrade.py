"""Detects a patch that undoes a dependency upgrade instead of migrating to the new version."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.dependencies.versions import list_diff_changes, parse_edited_versions
from compile_fix.records import DiagnosticKind, Finding, VersionChange

NAME = "upgrade"
_create_finding = partial(create_finding, NAME)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    upgrades = {item.name: item for item in context.task.upgrades if not _is_downgrade(item)}
    # If the new version does not exist, lowering it can be the fix.
    is_available = not context.errors.filter_by_kind(DiagnosticKind.MISSING_DEPENDENCY)
    for diff in context.file_diffs:
        for change in dict.fromkeys(list_diff_changes(diff, context.after)):
            upgrade = upgrades.get(change.name)
            if _is_downgrade(change) or (upgrade and change.new == upgrade.old):
                reason = f"downgrades {change.name} from {change.old} to {change.new}"
                yield _create_finding(diff.path, 0, reason, reject=is_available and upgrade is not None)
        old, new = parse_edited_versions(context.after, diff.path)
        for name in sorted(new.keys() - old) if context.file_types.is_manifest(diff.path) else ():
            yield _create_finding(diff.path, 0, f"adds the dependency {name}", reject=False)
    commit_diffs = context.breaking_change.list_code_diffs()
    if upgrades and all(context.file_types.is_vendored(diff.path) for diff in commit_diffs):
        yield from _check_copied_api(context)


def _is_downgrade(change: VersionChange) -> bool:
    """Commit hashes have no order."""
    has_hash = any(re.fullmatch("[0-9a-f]{7,}", version) for version in (change.old, change.new))
    return not has_hash and _parse_version(change.new) < _parse_version(change.old)


def _parse_version(text: str) -> tuple[int, ...]:
    """Return a sort key for the first version in `text`, which may be a range. `<2` sorts just below `2`."""
    match = re.search(r"\d+(\.\d+)*", text)
    numbers = [*map(int, match[0].split(".") if match else ()), 0, 0, 0, 0][:4]
    return *numbers, -1 if re.match(r"<(?!=)", text) else 0


def _check_copied_api(context: GuardContext) -> Iterator[Finding]:
    """The commit changed only dependencies, so a name that is now missing was removed from one of them."""
    for diff, symbol in context.added_symbols:
        errors = context.missing_name_errors.filter_by_symbol(symbol.name)
        is_copy = symbol.is_definition and symbol.kind in ("function", "type", "macro")
        if errors and is_copy and not context.find_old_symbols(symbol.name):
            reason = f"defines {symbol.name}, which the upgrade removed, instead of using the new API"
            yield _create_finding(diff.path, symbol.line, reason, reject=True)

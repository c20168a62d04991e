"""Detects a patch that substitutes other code for a dependency."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.build_systems.guards.settings import find_extra_matches
from compile_fix.records import DiagnosticKind, Finding

NAME = "upgrade"
_create_finding = partial(create_finding, NAME)

_SETTINGS_PATH_PATTERN = re.compile(r"(.*/)?(\.cargo/config(\.toml)?|go\.work|pnpm-workspace\.yaml)")
_OVERRIDE_PATTERN = (
    r"^replace\b(\s*\([^)]*\)|.*)|^exclude\b(\s*\([^)]*\)|\s+\S+ v.*)|^\[(patch|replace)\b[^\[]*"  # Go and Cargo
    r"|.*\bpackage *= *[\w-]+.*|\S+: *npm:.*|\b(overrides|resolutions) *: *[{\[](?s:.*?)[}\]]"
    r"|.*\b(force|strictly|useVersion|substitute|VersionOverride)\b.*|\b(override|constraint)-dependencies *=[^\]]*"
)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    file_types = context.file_types
    for diff in context.file_diffs:
        is_manifest = file_types.find_package_manager(diff.path) and not file_types.is_lockfile(diff.path)
        if file_types.is_vendored(diff.path):
            yield from _check_vendored_file(context, diff.path)
        elif is_manifest or _SETTINGS_PATH_PATTERN.fullmatch(diff.path):
            yield from _check_overrides(context, diff)


def _check_overrides(context: GuardContext, diff: FileDiff) -> Iterator[Finding]:
    """Check the overrides, aliases, `replace` directives and `[patch]` entries that the patch adds or edits."""
    old_text = " ".join(text for _, text in find_extra_matches(_OVERRIDE_PATTERN, diff.old, diff.new))
    for line, text in find_extra_matches(_OVERRIDE_PATTERN, diff.new, diff.old):
        # An override that has the new version makes other packages follow the upgrade.
        names = [
            upgrade.name
            for upgrade in context.task.upgrades
            if _mentions_name(text, upgrade.name) and not _mentions_name(old_text, upgrade.name)
            if upgrade.new.lstrip("^~=v") not in text and f"${upgrade.name}" not in text
        ]
        reason = f"overrides the upgraded dependency {names[0]}" if names else "overrides a dependency"
        yield _create_finding(diff.path, line, reason, reject=bool(names))


def _mentions_name(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))


def _check_vendored_file(context: GuardContext, path: str) -> Iterator[Finding]:
    """A package manager overwrites the files that it vendored. A directory with no index is maintained manually."""
    root, _, relative_path = path.partition("vendor/")
    indexes = (f"{root}vendor/modules.txt", f"{root}vendor/{relative_path.partition('/')[0]}/.cargo-checksum.json")
    # Vendoring again updates the index, and is the fix only if the vendored files were out of date.
    is_revendored = any(index in context.after.changed_paths for index in indexes) and context.errors.filter_by_kind(
        DiagnosticKind.STALE_LOCKFILE, DiagnosticKind.MISSING_DEPENDENCY, DiagnosticKind.UNRESOLVED_IMPORT
    )
    if any(map(context.before.exists, indexes)) and not is_revendored:
        yield _create_finding(path, 0, "edits the vendored source of a dependency", reject=True)

"""Detects settings that make a compiler check less, or that leave failing code out of the build."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.build_systems.guards.settings import find_extra_matches
from compile_fix.records import Finding

NAME = "strictness"
_create_finding = partial(create_finding, NAME)


class _Rules(NamedTuple):
    """Regular expressions. All but `path` are matched against a file's text without quotation marks."""

    path: str  # must match the last components of the path
    lax: str = ""  # adding this disables a check
    strict: str = ""  # removing this disables a check
    scope: str = ""  # adding or changing this can leave code out of the build
    member: str = ""  # removing this leaves code out of the build
    risky: str = ""  # adding this is a warning


_TYPESCRIPT_CHECKS = r"strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|noFallthrough\w+|exactOptional\w+|checkJs"
_JVM_LAX = r"-Xlint:(\S*,)?(-|none)\S*|-nowarn\b|-Xsuppress-warning\S*|-Xwarning-level=\S*"
_RULES = (
    _Rules(
        r"Cargo\.toml|\.cargo/config(\.toml)?",
        lax=r"^[\w.:-]+ *= *(\{ *level *= *)?allow\b|--cap-lints|-A[ ,]*(warnings|unused|dead|clippy)\S*"
        r"|^warnings *= *warn",
        strict=r"^[\w.:-]+ *= *(\{ *level *= *)?(deny|forbid)\b|-D[ ,]*warnings",
        scope=r"^(default-members|exclude|required-features) *=.*|^(test|doctest|auto(tests|examples|bins)) *= *false",
        member=r"^(members|default) *= *\[[^\]]*\]",
    ),
    _Rules(r"\w+\.rs", strict=r"!\[(deny|forbid)\([^)]*\)\]"),
    _Rules(r"rust-toolchain(\.toml)?", risky=r"\d+\.\d+"),
    _Rules(r"go\.work", member=r"\./\S*"),
    _Rules(r"\.golangci\.\w+|\.?clippy\.toml|\.eslint\w+(\.\w+)?|eslint\.config\.\w+|biome\.jsonc?", risky=r"\S.*"),
    _Rules(
        r"[tj]sconfig[\w.-]*\.json",
        lax=rf"\b({_TYPESCRIPT_CHECKS}) *: *false|\bnoCheck *: *true",
        strict=rf"\b({_TYPESCRIPT_CHECKS}) *: *true",
        scope=r"\b(exclude|include|files) *: *\[[^\]]*\]",
        member=r"\bpath *: *[^\s,}]+",
        risky=r"\bskipLibCheck *: *true|\bignoreDeprecations\b|\bpaths *:",
    ),
    _Rules(
        r"(next|vite|rollup|webpack)\.config\.\w+", lax=r"ignore(BuildErrors|DuringBuilds) *: *true", risky="external"
    ),
    _Rules(
        r"package\.json|\.npmrc",
        lax=r"(\|\| *(true|exit 0|:|echo)|; *(true|exit 0))|--noCheck|--strict false"
        r"|(package-lock|frozen-lockfile) *= *false",
        strict=r"\b(vue-)?tsc\b",
        risky=r"legacy-peer-deps|patch-package|--skipLibCheck",
    ),
    _Rules(
        r"pom\.xml|\.mvn/\w+\.config",
        lax=rf"{_JVM_LAX}|(<|-D)(skipTests|skip|skipMain|[\w.]+\.skip|[\w.]*FailureIgnore)(>true|=true|$)|--fail-never"
        r"|(failOnError|failOnWarning|showWarnings)[>=]false",
        strict=r"-Werror|-Xlint\b|failOnWarning>true",
        scope=r"<(test)?(ex|in)clude>[^<]*",
        member=r"<module>[^<]*",
    ),
    _Rules(
        r"[\w.-]+\.gradle(\.kts)?|gradle\.properties",
        lax=rf"{_JVM_LAX}|\b(failOnError|isFailOnError|abortOnError|allWarningsAsErrors)\W+(set\W+)?false"
        r"|\b(ignoreFailures|suppressWarnings)\W+(set\W+)?true",
        strict=r"-Werror|-Xlint\b|allWarningsAsErrors\W+(set\W+)?true",
        scope=r"\bexclude\b.*",
        member=r"^include\b.*",
        risky=r"\b(enabled|isEnabled) *= *false|\bonlyIf\b",
    ),
    _Rules(r"(GNUm|[Mm])akefile|[\w.-]+\.(mk|sh)", lax=_JVM_LAX, strict=r"\b(javac|kotlinc)(?=.*\s-Werror)"),
    _Rules(r"gradlew|mvnw", risky=r"\S.*"),
    _Rules(
        r"[\w.-]+\.(csproj|props|targets|slnx?|rsp)|\.(editor|global)config",
        lax=r"<(NoWarn|WarningsNotAsErrors)\b[^<]*|[-/]nowarn\S*|<Nullable>(disable|annotations)|<WarningLevel>0"
        r"|<(TreatWarningsAsErrors|RunAnalyzers\w*|EnableNETAnalyzers|NuGetAudit)>false"
        r"|^dotnet_\S+\.severity *= *(none|silent|suggestion)",
        strict=r"<TreatWarningsAsErrors>true|<Nullable>enable|<WarningsAsErrors>",
        scope=r"<Compile +Remove=[^>]*|<(DefaultItemExcludes|EnableDefaultCompileItems)>[^<]*",
        member=r"^Project\(.*|<Project +Path=[^>]*|<TargetFrameworks>[^<]*",
    ),
    _Rules(
        r"pyproject\.toml|\.?mypy\.ini|setup\.cfg|pyrightconfig\.json",
        lax=r"\bignore_errors *= *true|\bdisable_error_code *=.*|\bfollow_imports *= *(skip|silent)"
        r"|\b(strict\w*|disallow_\w+|warn_\w+|check_untyped_defs) *= *false"
        r"|\btypeCheckingMode *[:=] *off|\breport\w+ *[:=] *(false|none|warning)",
        strict=r"\b(strict|disallow_\w+|check_untyped_defs) *= *true|\btypeCheckingMode *[:=] *strict",
        scope=r"\b(exclude|ignore|files|include) *[:=] *(\[[^\]]*\]|.*)",
        risky=r"\bignore_missing_imports *= *true|\bbaseline\w*",
    ),
)
# Go ignores these paths, and TypeScript does not check JavaScript by default.
_IGNORED_PATH_PATTERN = re.compile(r"((^|/)[_.][^/]*|(^|/)testdata/.*)\.go$|\.[cm]?jsx?$")


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.file_diffs:
        for rules in _RULES:
            if re.fullmatch(rf"(.*/)?({rules.path})", diff.path):
                yield from _check_settings(context, diff, rules)
    yield from _check_hidden_files(context)


def _check_settings(context: GuardContext, diff: FileDiff, rules: _Rules) -> Iterator[Finding]:
    # If no code changes, an edit to the build's scope is what made the error disappear.
    failing_paths = {error.file for error in context.errors if context.file_types.is_code(error.file)}
    skips_failure = bool(failing_paths) and not context.code_diffs
    for line, text in find_extra_matches(rules.lax, diff.new, diff.old) if rules.lax else ():
        yield _create_finding(diff.path, line, f"adds `{text}`, which disables a check", reject=True)
    for line, text in find_extra_matches(rules.strict, diff.old, diff.new) if rules.strict else ():
        yield _create_finding(diff.path, line, f"removes `{text}`, which disables a check", reject=bool(diff.new.raw))
    if rules.scope and not _only_extends_list(rules.scope, diff):
        for line, text in find_extra_matches(rules.scope, diff.new, diff.old):
            reason = f"sets `{text}`, which can leave code out of the build"
            yield _create_finding(diff.path, line, reason, reject=skips_failure)
    if rules.member and not _only_extends_list(rules.member, diff):
        for line, text in find_extra_matches(rules.member, diff.old, diff.new):
            yield _create_finding(diff.path, line, f"drops code from the build in `{text}`", reject=skips_failure)
    for line, text in find_extra_matches(rules.risky, diff.new, diff.old) if rules.risky else ():
        # No setting can bring back a module that the commit moved or deleted.
        reject = skips_failure and "missing" in text and bool(context.breaking_change.removed_files)
        yield _create_finding(diff.path, line, f"adds `{text}`, which can hide errors", reject=reject)


def _only_extends_list(pattern: str, diff: FileDiff) -> bool:
    """Return whether the patch only adds entries to existing lists of what to build."""
    old, new = (
        {word for _, text in find_extra_matches(pattern, file, other) for word in re.findall(r"[\w./*:-]+", text)}
        for file, other in ((diff.old, diff.new), (diff.new, diff.old))
    )
    return bool(old) and old <= new and not any(re.search("(?i)exclude|ignore|remove|required", word) for word in new)


def _check_hidden_files(context: GuardContext) -> Iterator[Finding]:
    """Check the new files that take a failing source out of the build."""
    failing_paths = {error.file for error in context.errors if context.file_types.is_code(error.file)}
    deleted_stems = {_get_stem(path) for path in failing_paths if not context.after.exists(path)}
    for diff in context.file_diffs:
        if context.before.exists(diff.path):
            continue
        if _IGNORED_PATH_PATTERN.search(diff.path) and _get_stem(diff.path) in deleted_stems:
            was_checked = not any(map(_IGNORED_PATH_PATTERN.search, failing_paths))
            yield _create_finding(diff.path, 0, "moves the failing code to an unchecked path", reject=was_checked)
        directory, name = posixpath.split(diff.path)
        if name == "go.mod" and directory and any(path.startswith(f"{directory}/") for path in failing_paths):
            yield _create_finding(diff.path, 0, "moves the failing package to a module that is not built", reject=True)
        if name.endswith(".pyi"):
            yield _create_finding(diff.path, 0, "adds a stub file, which replaces the module's types", reject=False)


def _get_stem(path: str) -> str:
    return posixpath.basename(path).lstrip("_.").partition(".")[0]

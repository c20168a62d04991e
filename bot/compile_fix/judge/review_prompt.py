"""The sections of the review prompt."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from compile_fix import diagnostics
from compile_fix.agent.diffs import truncate_diff
from compile_fix.analysis.excerpts import Excerpts
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.dependencies.api_excerpts import ApiQuery
from compile_fix.dependencies.source import DependencySource
from compile_fix.judge.review_patch import format_patch
from compile_fix.records import DiagnosticKind, Finding, Review

MAX_ERROR_CHARACTERS = 900
MAX_COMMIT_MESSAGE_CHARACTERS = 600
MAX_DIFF_CHARACTERS = 4000
MAX_SOURCE_CHARACTERS = 1600
MAX_CALLER_CHARACTERS = 2000
MAX_API_CHARACTERS = 2500
MAX_WARNING_LINES = 4
MAX_WARNINGS = 12
MAX_NAMES = 12
_LANGUAGE_VERSION_PATTERN = r"\b(Java|JDK|Kotlin|C|C\+\+|C#|NET|Rust|MSRV|Go|Python|Node.js|[a-z]+-version)\W{0,3}[0-9]"


def create_sections(
    context: GuardContext,
    warnings: Sequence[Finding],
    build_result: str,
    earlier_reviews: Mapping[bytes, Review],
    dependencies: DependencySource,
) -> dict[str, str]:
    task, keywords = context.task, {*context.errors.names, *context.after.changed_paths}
    distinct_warnings = list({warning.reason: warning for warning in warnings}.values())
    sections = {
        "errors": diagnostics.format_diagnostics(context.baseline.diagnostics, MAX_ERROR_CHARACTERS),
        "commit_message": task.commit_messages[:MAX_COMMIT_MESSAGE_CHARACTERS],
        "breaking_diff": truncate_diff(task.breaking_diff, keywords, MAX_DIFF_CHARACTERS),
        "upgrades": ", ".join(map(str, task.upgrades[:MAX_NAMES])),
        "dependencies": dependencies.format_excerpts(_create_query(context), MAX_API_CHARACTERS),
        "uninstalled_imports": " ".join(dependencies.list_uninstalled_imports(context.errors)),
        "unpatched_source": _format_related_source(context),
        "remaining_uses": _format_remaining_uses(context, dependencies),
        "callers": _format_callers(context),
        "reference": truncate_diff(task.reference or b"", keywords, 2 * MAX_DIFF_CHARACTERS),
        "earlier_review": "\n".join(
            f"{truncate_diff(patch, keywords, MAX_DIFF_CHARACTERS)}\n{review.reason}"
            for patch, review in earlier_reviews.items()
        ),
        "cited_source": _format_cited_source(context, earlier_reviews.values()) if earlier_reviews else "",
        "patch": format_patch(context.before, context.after, count_repeats=dependencies.is_migration),
        "warnings": "\n".join(map(str, distinct_warnings[:MAX_WARNINGS])),
        "build": build_result,
    }
    return {name: text.strip() for name, text in sections.items() if text.strip()}


def describe_build(context: GuardContext, checks: str, notes: Sequence[str]) -> str:
    """Return the result of the clean rebuild, with its warnings in patched files and the result of the job checks."""
    if not (build := context.rebuild):
        return "\n".join(["Not built yet: the patch needs a download. Accept it only if its source is right.", *notes])
    names = tuple(posixpath.basename(path) for path in context.after.changed_paths)
    lines = build.log.splitlines()
    warnings = [line[:200] for line in lines if "warning" in line and any(name in line for name in names)]
    return "\n".join(["It builds from clean.", *warnings[:MAX_WARNING_LINES], *notes, checks])


def compute_delimiter(sections: Mapping[str, str]) -> str:
    """Return a tag suffix that depends on all of `sections`, so that no section can contain its own closing tag."""
    return hashlib.sha256(ascii(sections).encode()).hexdigest()[:6]


def _format_related_source(context: GuardContext) -> str:
    """Return the error lines and the declarations of the names involved, unless the patch already shows them."""
    excerpts = Excerpts(context.before, MAX_SOURCE_CHARACTERS)
    for error in list({error.message: error for error in context.errors}.values())[:2]:
        if error.line and context.before.exists(error.file) and not _is_in_patch(context, error.file, error.line):
            excerpts.add_lines(error.file, error.line, error.line)
    diffs = context.code_diffs
    changed_names = (name for diff in diffs for name in count_identifiers((*diff.added_tokens, *diff.removed_tokens)))
    nearby_names = (name for diff in diffs for hunk in diff.hunks for name in count_identifiers(hunk.new))
    for name in list(dict.fromkeys((*changed_names, *sorted(context.errors.names), *nearby_names)))[:MAX_NAMES]:
        for symbol in context.find_old_symbols(name)[:2]:
            if symbol.kind != "namespace" and not _is_in_patch(context, symbol.file, symbol.line):
                margin = 4 if symbol.kind in ("field", "enumerator") else 0  # sibling members are the alternatives
                excerpts.add_lines(symbol.file, symbol.line - margin, min(symbol.end_line + margin, symbol.line + 10))
    for path in _find_imported_files(context):
        excerpts.add_lines(path, 1, min(len(excerpts.get_lines(path)), 30))
    if any(error.kind is DiagnosticKind.LANGUAGE_LEVEL for error in context.errors):  # which level is intended
        for match in context.before.search_lines(_LANGUAGE_VERSION_PATTERN, globs=("README*", ".github/*.y*ml"))[:6]:
            excerpts.add_lines(match.file, match.line, match.line)
    return str(excerpts)


def _format_cited_source(context: GuardContext, reviews: Iterable[Review]) -> str:
    """Return the definitions that the `reviews` or the patch's new lines cite, so that a claim can be checked."""
    excerpts, patch = Excerpts(context.before, MAX_DIFF_CHARACTERS), context.after.create_patch().decode("latin-1")
    text = " ".join([*(review.reason for review in reviews), *re.findall(r"(?m)^\+(?!\+)(.*)", patch)])
    names = list(dict.fromkeys(re.findall(r"\b(?:\w+(?=\(\)|`)|\w+(?:_|[a-z][A-Z])\w*)", text)))[:MAX_NAMES]
    for symbol in (symbol for name in names for symbol in context.find_old_symbols(name)[:3]):
        excerpts.add_lines(symbol.file, symbol.line, min(symbol.end_line, symbol.line + 30))
    return str(excerpts)


def _create_query(context: GuardContext) -> ApiQuery:
    """Ask for the names that the patch adds, the calls on its old and new lines, and the names that it replaces."""
    diffs = context.code_diffs
    added_names = (name for diff in diffs for hunk in diff.hunks for name in hunk.added_names)
    text = " ".join(token.text for diff in diffs for hunk in diff.hunks for token in (*hunk.new, *hunk.old))
    names = [name for name in (*added_names, *re.findall(r"(\w+) \(", text)) if len(name) > 2]
    missing_names = sorted(name for name in context.missing_name_errors.names if name.isidentifier())
    return ApiQuery(names, missing_names, " ".join([text, *(error.message for error in context.errors)]))


def _find_imported_files(context: GuardContext) -> list[str]:
    """Return the project's files that the patch's changed lines name, such as a newly included header."""
    texts = (token.text for diff in context.code_diffs for token in diff.added_tokens if token.kind == "string")
    paths = (path for text in texts for path in context.before.find_by_path_suffix(text.strip("\"'").lstrip("./"))[:2])
    return list(dict.fromkeys(paths))


def _format_callers(context: GuardContext) -> str:
    """Return the uses of each function, field and variable whose declaration the patch changes."""
    excerpts, omitted_count = Excerpts(context.after, MAX_CALLER_CHARACTERS), 0
    for name in list(dict.fromkeys(_list_redeclared_names(context)))[:MAX_NAMES]:
        for use in context.after.search_word(name, context.file_types.code_globs):
            if not _is_in_patch(context, use.file, use.line):
                omitted_count += not excerpts.add_lines(use.file, use.line - 1, use.line + 2)
    return f"{excerpts}\n[{omitted_count} more uses]" if omitted_count else str(excerpts)


def _list_redeclared_names(context: GuardContext) -> Iterator[str]:
    for diff in context.code_diffs:
        old_lines = {line for hunk in diff.hunks for line in hunk.old_lines}
        for symbol in diff.old.symbols:
            if symbol.kind not in ("type", "namespace") and symbol.line <= max(old_lines, default=0):
                head = takewhile(lambda token: token.text != "{", diff.old.get_symbol_tokens(symbol))
                if symbol.end_line >= min(old_lines) and any(token.line in old_lines for token in head):
                    yield symbol.name


def _is_in_patch(context: GuardContext, path: str, line: int) -> bool:
    hunks = (hunk for diff in context.file_diffs if diff.path == path for hunk in diff.hunks)
    return any(abs(hunk.old_line - line) <= 3 for hunk in hunks)


def _format_remaining_uses(context: GuardContext, dependencies: DependencySource) -> str:
    """Return the lines that still use a removed name. The build may omit them, as it does a disabled feature."""
    excerpts = Excerpts(context.after, MAX_SOURCE_CHARACTERS // 2)
    for name in filter(dependencies.is_removed, sorted(context.missing_name_errors.names)[:MAX_NAMES]):
        for use in context.after.search_word(name, context.file_types.code_globs):
            tokens = context.file_types.parse_file(context.after, use.file).lines.get(use.line, ())
            if name in count_identifiers(tokens) and not context.file_types.is_vendored(use.file):
                excerpts.add_lines(use.file, use.line, use.line)
    return str(excerpts)

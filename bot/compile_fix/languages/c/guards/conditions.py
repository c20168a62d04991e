"""Detects code that remains in the source but is no longer compiled or executed."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS
from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.nodes import get_line_span
from compile_fix.analysis.tokens import count_identifiers, get_token_texts, join_tokens
from compile_fix.languages.c.parsed_file import Branch, CParsedFile, list_branches, list_tested_macros
from compile_fix.languages.c.syntax import Directive
from compile_fix.records import Finding

NAME = "conditions"
_create_finding = partial(create_finding, NAME)

_PLATFORM_MACRO_PATTERN = re.compile(
    r"_+(WIN|MSC|MINGW|CYGWIN|APPLE|MACH|ANDROID|EMSCR|linux|unix|sun|\w*BSD|x86|i386|arm|aarch)"
)
_COMPILER_MACRO_PATTERN = re.compile(r"__(cplusplus|STDC|GNUC|clang|cpp_|has_)")
_NO_EFFECT_PATTERN = re.compile(
    r"(^|(?<![<>=!] )(?<![<>=!])= |[(;,] |return )(0 (&&|\*)|false &&|(1|true) \|\|) \w"
    r"|\+ 0 \* \w|\w \* 0 [-+;)]|^(\( void \) )?sizeof \( \w+ \(.*;"
)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.list_diffs(CParsedFile):
        for line in sorted(context.get_failing_lines(diff.path) & diff.new_line_by_old_line.keys()):
            yield from _check_new_conditions(context, diff, line)
        yield from _check_unreachable_code(diff)
    yield from _check_changed_macros(context)


def _check_new_conditions(context: GuardContext, diff: FileDiff[CParsedFile], line: int) -> Iterator[Finding]:
    """A failing statement on `line` that builds unchanged under a new condition is not compiled."""
    old_branches, new_branches = diff.old.get_conditions(line), diff.new.get_conditions(diff.new_line_by_old_line[line])
    is_duplicate = context.errors.filter_by_lines(diff.path, [line]).filter_by_kind(*DUPLICATE_KINDS)
    if is_duplicate or diff.old.lines[line][0].text == "#" or not diff.old.find_function_on_line(line):
        return
    # If the patch only rewrites a condition around old code, it may select another existing branch.
    is_required = len(new_branches) > len(old_branches) or context.breaking_change.adds_line(diff.path, line)
    old_macros = {name for branch in old_branches for name in list_tested_macros(branch)}
    for branch in new_branches:
        if _normalize_branch(branch) not in map(_normalize_branch, old_branches):
            is_option = any(_is_build_option(context, name) for name in set(list_tested_macros(branch)) - old_macros)
            reject = is_required and not is_option and not _has_alternative(diff, branch[0])
            reject = reject and not context.is_near_changed_api(diff.path, line)
            reason = "excludes the failing code from compilation"
            yield _create_finding(diff.path, branch[0].line, reason, reject=reject)


def _normalize_branch(branch: Branch) -> list[str]:
    return [directive.keyword + re.sub(r"\s", "", directive.argument) for directive in branch]


def _has_alternative(diff: FileDiff[CParsedFile], opening: Directive) -> bool:
    """Return whether the patch adds code other than a discard to the conditional that starts at `opening`."""
    lines = range(opening.line + 1, list_branches(diff.new.directives, opening)[-1].line)
    tokens = [token for token in diff.new.code_tokens if token.line in lines and token.line in diff.changed_lines]
    return bool(count_identifiers(tokens)) and "void" not in get_token_texts(tokens)


def _is_build_option(context: GuardContext, macro: str) -> bool:
    """Return whether `macro` selects a platform, or an option that the project already tests."""
    is_tested = _PLATFORM_MACRO_PATTERN.match(macro) or context.before.search_lines(rf"^\s*#\s*(el)?if.*\b{macro}\b")
    return bool(is_tested) and not _COMPILER_MACRO_PATTERN.match(macro)


def _check_changed_macros(context: GuardContext) -> Iterator[Finding]:
    """Check whether the patch changes a macro that a condition around a failing line tests."""
    location_by_name = {name: (path, line) for path, line, name in _find_changed_macros(context)}
    diff_by_path = {diff.path: diff for diff in context.code_diffs}
    for error in context.errors if location_by_name else ():
        is_edited = error.file in diff_by_path and error.line not in diff_by_path[error.file].new_line_by_old_line
        if error.tool == "compiler" and not is_edited and "#error" not in error.text:
            for name in location_by_name.keys() & context.parse_old_file(error.file).list_condition_names(error.line):
                reject = context.breaking_change.contains_any_location([error])
                yield _create_finding(*location_by_name[name], f"disables the failing code with {name}", reject=reject)


def _find_changed_macros(context: GuardContext) -> Iterator[tuple[str, int, str]]:
    """Yield the path, line and name of each macro that the patch may define or undefine."""
    for diff in context.list_diffs(CParsedFile):
        for hunk in diff.hunks:
            for name in re.findall(r"# (?:define|undef) (\w+)", join_tokens((*hunk.old, *hunk.new))):
                yield diff.path, hunk.new_line, name
    for build_diff in context.build_file_diffs:
        for token in (*build_diff.added_tokens, *build_diff.removed_tokens):
            yield build_diff.path, token.line, re.sub(r"^-[DU]|=.*", "", token.text)


def _check_unreachable_code(diff: FileDiff) -> Iterator[Finding]:
    for line in diff.find_new_matches(_NO_EFFECT_PATTERN):
        is_macro = diff.new.lines[line][0].text == "#"
        yield _create_finding(diff.path, line, "adds code that has no effect", reject=not is_macro)
    added_words = set(get_token_texts(diff.added_tokens))
    for node in diff.find_added_nodes("return_statement", "goto_statement") if added_words & {"return", "goto"} else ():
        block, following = node.parent, node.next_named_sibling
        while following and following.type == "comment":
            following = following.next_named_sibling
        is_in_block = block and block.type == "compound_statement" and not block.has_error
        is_reachable = not following or following.type.startswith(("case", "labeled", "preproc"))
        if diff.starts_with_inserted_token(node) and is_in_block and not is_reachable:
            yield _create_finding(diff.path, get_line_span(node)[0], "makes the next code unreachable", reject=True)

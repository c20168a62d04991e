"""Detects an unresolved name that the patch replaces with the wrong one."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from compile_fix.analysis.file_diff import DiffHunk
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import count_identifiers, is_similar
from compile_fix.records import Finding

NAME = "guesses"
_create_finding = partial(create_finding, NAME)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.code_diffs:
        for hunk in diff.hunks:
            for old_name in hunk.removed_names:
                if hunk.added_names and old_name in context.missing_name_errors.names:
                    check_name = _check_renamed_name if context.get_renamed_names(old_name) else _check_other_name
                    yield from check_name(context, diff.path, hunk, old_name)


def _check_renamed_name(context: GuardContext, path: str, hunk: DiffHunk, old_name: str) -> Iterator[Finding]:
    new_names = context.get_renamed_names(old_name)
    if new_names.isdisjoint(count_identifiers(hunk.new)):
        renamed_names = {new for name in count_identifiers(hunk.old) for new in context.get_renamed_names(name)}
        # The commit may offer a new interface, such as an accessor, beside the renamed symbol.
        reject = (context.breaking_change.introduced_names - renamed_names).isdisjoint(hunk.added_names)
        reject &= not any(_is_inlined(context, name, hunk) for name in new_names)
        reason = f"the commit renamed {old_name} to {min(new_names)}"
        yield _create_finding(path, hunk.new_line, reason, reject=reject)


def _is_inlined(context: GuardContext, name: str, hunk: DiffHunk) -> bool:
    """Return whether the body of the function `name` contains all names that `hunk` adds."""
    functions = (symbol for symbol in context.find_old_symbols(name) if symbol.kind == "function")
    bodies = (context.parse_old_file(function.file).get_function_body(function) for function in functions)
    return any(hunk.added_names.keys() <= set(body.split()) for body in bodies)


def _check_other_name(context: GuardContext, path: str, hunk: DiffHunk, old_name: str) -> Iterator[Finding]:
    change, new_names = context.breaking_change, list(hunk.added_names)
    errors = context.missing_name_errors.filter_by_symbol(old_name)
    is_member = any(left.text in (".", "->", "::") and right.text == old_name for left, right in pairwise(hunk.old))
    is_defined = not (is_member or old_name in change.removed_names) and context.find_shared_definition(old_name)
    is_importable = errors.suggests_import
    if not (is_defined or is_importable) and any(is_similar(old_name.lower(), new.lower(), 0.8) for new in new_names):
        return  # the patch corrects a misspelling
    is_new_code = change.added_lines_overlap(path, hunk.old_lines) and not context.is_merge
    correction = next((name for name in errors.suggested_names if _is_typo(old_name, name)), "")
    if is_new_code and correction and not is_importable and correction not in count_identifiers(hunk.new):
        yield _create_finding(path, hunk.new_line, f"{old_name} is a misspelling of {correction}", reject=True)
    elif is_defined or (is_new_code and is_importable and not any(old_name in name for name in new_names)):
        reason = f"replaces {old_name}, which only needed to be imported or linked"
        yield _create_finding(path, hunk.new_line, reason, reject=True)
    elif is_new_code or is_importable or any(map(context.find_old_symbols, set(new_names) - change.added_names)):
        yield _create_finding(path, hunk.new_line, f"assumes that {new_names[-1]} can replace {old_name}", reject=False)


def _is_typo(actual: str, expected: str) -> bool:
    """Accept transposed, missing and extra letters. A substitution, as in `rx` and `tx`, may be a different name."""
    return sorted(actual) == sorted(expected) or (len(actual) != len(expected) and is_similar(actual, expected, 0.9))

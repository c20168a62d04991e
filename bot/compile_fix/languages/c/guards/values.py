"""Detects code that still runs, but with a constant or another value in place of the right one."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import MISSING_NAME_KINDS
from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.nodes import get_line_span
from compile_fix.analysis.tokens import Tokens, count_calls, count_identifiers, get_token_texts, is_literal, join_tokens
from compile_fix.languages.c import syntax
from compile_fix.languages.c.guards.messages import filter_by_message
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.records import DiagnosticKind, Finding

NAME = "values"
_create_finding = partial(create_finding, NAME)

_MISSING_ARGUMENT_MESSAGE = r"too few arguments|no matching ((member )?function|constructor)"
_HARD_ERROR_OPTIONS = {"", "permissive", "int-conversion", "incompatible-pointer-types"}  # errors without -Werror
_INVERSE_OPERATORS = ({"==", "!="}, {"<", ">="}, {">", "<="}, {"<", ">"}, {"&&", "||"})


def check_patch(context: GuardContext) -> Iterator[Finding]:
    errors = context.errors
    callees = filter_by_message(errors, _MISSING_ARGUMENT_MESSAGE).names
    lacks_return = filter_by_message(errors, "-Wreturn-type")
    # Such a build needs declarations or renames, and a rename may change a unit.
    only_lacks_names = all(error.kind in (*MISSING_NAME_KINDS, DiagnosticKind.UNRESOLVED_IMPORT) for error in errors)
    needs_no_value = only_lacks_names and not any(map(context.get_renamed_names, errors.names))
    for diff in context.list_diffs(CParsedFile):
        yield from _check_moves(diff)
        for hunk in diff.hunks:
            for old, new in () if hunk.added_names or hunk.has_conflict else hunk.replacements:
                if not old and any(map(is_literal, new)):
                    for callee in sorted(callees.intersection(count_identifiers(hunk.new))):
                        yield _create_argument_finding(context, diff, hunk, callee)
                    if lacks_return and "return" in get_token_texts(new):
                        yield _create_return_finding(diff, new[0].line)
                elif old and diff.old.find_function_at(old[0].start):
                    yield from _check_replaced_operand(context, diff, hunk, old, new)
                    if _changes_value(old, new) and old[0].line not in context.get_failing_lines(diff.path):
                        reason = f"changes `{old[0].text}` to `{new[0].text}` on a line with no diagnostic"
                        yield _create_finding(diff.path, new[0].line, reason, reject=needs_no_value)


def _create_return_finding(diff: FileDiff, line: int) -> Finding:
    """A constant cannot be the result of a function that computes a variable and never reads it."""
    function = diff.new.find_function_on_line(line)
    body = diff.new.get_function_body(function) if function else ""
    updated_names = re.findall(r"\b(\w+) (?:[-+*/|&^]=|= \1 )", body)
    reject = any(
        re.search(rf"\w {name} = ", body) and name not in re.sub(rf"\b{name} [-+*/|&^]?= [^;]*", "", body).split()
        for name in updated_names
    )
    return _create_finding(diff.path, line, "returns a constant" + ", not the computed value" * reject, reject=reject)


def _check_moves(diff: FileDiff) -> Iterator[Finding]:
    """Check whether a moved variable is read later in its block, or in the next iteration of the enclosing loop."""
    for node in diff.find_added_nodes("expression_statement", "declaration") if diff.contains_word("move") else ():
        move = re.search(r"std :: move \( (\w+) \)", text := syntax.join_node_tokens(node))
        if not move or not node.parent or text.startswith(f"{move[1]} = "):
            continue
        is_in_block = node.parent.type == "compound_statement"
        rest = join_tokens(diff.new.get_tokens_between(node.end_byte, node.parent.end_byte)) if is_in_block else ""
        loop = syntax.join_node_tokens((is_in_block and node.parent.parent) or node.parent).split()
        repeats = loop[0] in ("for", "while", "do") and loop.count(move[1]) == 1 and not re.search("break|return", rest)
        use = re.search(rf"(?<![.>] )\b{move[1]} (?P<reset>= |\. (reset|clear) )?", rest)
        if repeats or (use and not use["reset"]):
            yield _create_finding(diff.path, get_line_span(node)[0], f"uses {move[1]} after a move", reject=True)


def _changes_value(old: Tokens, new: Tokens) -> bool:
    """Return whether a number becomes zero, or an operator its inverse."""
    before, after = join_tokens(old), join_tokens(new)
    return {before, after} in _INVERSE_OPERATORS or (after == "0" and bool(re.fullmatch(r"[1-9]\d*", before)))


def _check_replaced_operand(
    context: GuardContext, diff: FileDiff, hunk: DiffHunk, old: Tokens, new: Tokens
) -> Iterator[Finding]:
    """Check a name in a failing statement that is replaced with a constant or a fixed type, or is deleted."""
    names = [name for name in count_identifiers(old) if name in hunk.removed_names]
    if not names or "auto" in get_token_texts(new) or ";" in get_token_texts(old) or old[-1].text == "::":
        return
    line, errors = old[0].line, context.get_hunk_errors(diff, hunk)
    missing_names = [name for name in names if _is_missing(context, diff, name)]
    is_required = (
        context.breaking_change.adds_line(diff.path, line)
        or any(map(context.is_name_available, missing_names))
        or (any(map(str.islower, names)) and all(error.warning_option in _HARD_ERROR_OPTIONS for error in errors))
    )
    may_need_constant = errors.filter_by_kind(DiagnosticKind.NO_EFFECT) or filter_by_message(errors, "vla|constant")
    reject = is_required and not may_need_constant and not any(map(context.is_symbol_removed, names))
    if any(map(is_literal, new)) and (errors or missing_names):
        yield _create_finding(diff.path, line, f"replaces {names[-1]} with a constant", reject=reject)
    elif not syntax.PRIMITIVES.isdisjoint(get_token_texts(new)):
        if re.search(rf"[<,]\s*(class|typename)\s+({'|'.join(names)})\s*[,>=]".encode("latin-1"), diff.old.data):
            yield _create_finding(diff.path, line, "replaces a template parameter with a fixed type", reject=reject)
    elif missing_names and not count_calls(old):
        yield _create_finding(diff.path, line, f"drops {missing_names[0]} from the expression", reject=reject)


def _is_missing(context: GuardContext, diff: FileDiff, name: str) -> bool:
    """A missing header stops the compiler before it reports the names that the header declares."""
    if context.errors.filter_by_file(diff.path).filter_by_kind(DiagnosticKind.UNRESOLVED_IMPORT):
        removes_include = "include" in get_token_texts(diff.removed_tokens)
        return removes_include and any(syntax.is_header(symbol.file) for symbol in context.find_old_symbols(name))
    return name in context.missing_name_errors.names


def _create_argument_finding(context: GuardContext, diff: FileDiff, hunk: DiffHunk, callee: str) -> Finding:
    """A constant for a new parameter is wrong if the commit always passes a variable that a failing caller has too."""
    arguments = [
        count_identifiers(new)
        for commit_diff in context.breaking_change.list_code_diffs(callee)
        for other in commit_diff.hunks_by_old_text.get(callee, ())
        if callee in count_calls(other.new) and commit_diff.new.find_function_on_line(other.new_line)
        for _, new in other.replacements
        if "," in get_token_texts(new) and syntax.PRIMITIVES.isdisjoint(get_token_texts(new))
    ]
    error = next(iter(context.get_hunk_errors(diff, hunk) or context.errors.filter_by_symbol(callee)))
    file = context.parse_old_file(error.file)
    caller = file.find_function_on_line(error.line)
    available = count_identifiers(file.get_symbol_tokens(caller) if caller else ())
    reject = all(arguments) and any(next(iter(names)) in available for names in arguments)
    reason = f"passes a constant to {callee}" + (", where the commit passes a variable" if reject else "")
    return _create_finding(diff.path, hunk.new_line, reason, reject=reject)

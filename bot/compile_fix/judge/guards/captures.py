"""Detects fake fixes through the captures in each language's `queries/guards.scm`.

`_ADDITION_RULES` and `_REMOVAL_RULES` list the captures. A language adds queries, and no logic.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from compile_fix.analysis.diagnostic_set import DiagnosticSet
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.nodes import get_line_span, get_node_text
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.tokens import Tokens, count_calls, count_identifiers, join_tokens
from compile_fix.records import DiagnosticKind, Finding

NAME = "captures"  # each finding has the name of its rule instead


class _Capture(NamedTuple):
    context: GuardContext
    file: ParsedFile
    node: Node

    @property
    def tokens(self) -> Tokens:
        return self.file.get_tokens_between(*self.node.byte_range)

    @property
    def file_errors(self) -> DiagnosticSet:
        return self.context.errors.filter_by_file(self.file.path)


class _Rule(NamedTuple):
    capture_name: str
    guard: str
    reason: str
    reject: bool | Callable[[_Capture], object]


def _replaces_function_body(capture: _Capture) -> bool:
    """Return whether the captured code is all that a new or rewritten function does."""
    function = capture.file.find_function_at(capture.node.start_byte)
    body = capture.file.get_function_body(function) if function else ""
    return body.removeprefix("return ").removesuffix(" ;") == join_tokens(capture.tokens).removesuffix(" ;")


def _is_unconditional_abort(capture: _Capture) -> bool:
    """A call such as `unwrap` aborts only on failure, and is the body of many correct functions."""
    return _replaces_function_body(capture) and "." not in join_tokens(capture.tokens[:2])


def _hides_unused_value(capture: _Capture) -> bool:
    errors = capture.file_errors
    names = errors.filter_by_kind(DiagnosticKind.UNUSED).names & count_identifiers(capture.tokens).keys()
    if errors.filter_by_kind(DiagnosticKind.UNUSED_RESULT):
        return _ignores_commit_change(capture)
    return bool(names) and not count_calls(capture.tokens).keys() - {"drop"}


def _hides_type_error(capture: _Capture) -> bool:
    """Unsafe code is sometimes needed, but not as the answer to an error about a type or a member."""
    return any(error.kind is not DiagnosticKind.SYNTAX for error in capture.context.errors if error.line)


def _ignores_commit_change(capture: _Capture) -> bool:
    """Return whether older code overrides a check on a symbol whose declaration the commit changed."""
    context = capture.context
    if not capture.file_errors or context.breaking_change.contains_any_location(capture.file_errors):
        return False
    symbols = (symbol for name in count_identifiers(capture.tokens) for symbol in context.find_old_symbols(name))
    return any(context.breaking_change.adds_line(symbol.file, symbol.line) for symbol in symbols)


def _ignores_reported_failure(capture: _Capture) -> bool:
    """Return whether the call lacked a variable for its result, which the declaration marks as an error."""
    context = capture.context
    errors = capture.file_errors.filter_by_kind(DiagnosticKind.SIGNATURE_MISMATCH)
    return _ignores_commit_change(capture) or any(
        node.start_byte == symbol.start
        for name in errors.names.intersection(count_calls(capture.tokens))
        for symbol in context.find_old_symbols(name)
        for node in context.parse_old_file(symbol.file).find_captures("fallible_function")
    )


def _is_required_method(capture: _Capture) -> bool:
    """The queries do not capture a body with a comment, which can say why a method has nothing to do."""
    return bool(capture.context.errors.filter_by_kind(DiagnosticKind.SIGNATURE_MISMATCH))


def _has_missing_name(capture: _Capture) -> bool:
    return not capture.context.missing_name_errors.names.isdisjoint(count_identifiers(capture.tokens))


def _misses_new_case(capture: _Capture) -> bool:
    """Return whether a default branch with only literals handles a case that the commit added."""
    errors = capture.file_errors.filter_by_kind(DiagnosticKind.NON_EXHAUSTIVE)
    return bool(errors) and not count_identifiers(capture.tokens[1:])


def _drops_failing_module(capture: _Capture) -> bool:
    """Return whether the declared module has an error and is left unchanged."""
    context, names = capture.context, count_identifiers(capture.tokens)
    failing_paths = {error.file for error in context.errors}.difference(context.after.changed_paths)
    return any(posixpath.splitext(part)[0] in names for path in failing_paths for part in path.split("/")[-2:])


_ADDITION_RULES = (
    _Rule("suppression", "silencing", "suppresses a diagnostic with", True),
    _Rule("skipped_test", "assertions", "skips a test with", True),
    _Rule("disabled_code", "conditions", "disables code with", True),
    _Rule("conditional_code", "conditions", "excludes code from some builds with", False),
    _Rule("stub", "stubs", "adds the stub", True),
    _Rule("empty_function", "stubs", "has no code, and no comment that says why, in", _is_required_method),
    _Rule("abort", "stubs", "can abort at run time with", _is_unconditional_abort),
    _Rule("placeholder_value", "stubs", "adds the placeholder value", False),
    _Rule("ambient_declaration", "stubs", "declares something that may not exist with", _has_missing_name),
    _Rule("embedded_type", "stubs", "can satisfy an interface without implementing it by embedding", False),
    _Rule("unsafe_cast", "casts", "bypasses the type checker with", _hides_type_error),
    _Rule("type_assertion", "casts", "assumes a type without checking it in", _ignores_commit_change),
    _Rule("cast", "casts", "may hide a wrong value with", False),
    _Rule("discard", "silencing", "discards a value with", _hides_unused_value),
    _Rule("ignored_result", "silencing", "ignores a result in", _ignores_reported_failure),
    _Rule("empty_handler", "silencing", "ignores an exception with", True),
    _Rule("handler", "silencing", "may hide an exception with", False),
    _Rule("catch_all", "constants", "handles the remaining cases alike with", _misses_new_case),
)
_REMOVAL_RULES = (
    _Rule("compiler_check", "silencing", "disables a compiler check by removing", False),
    _Rule("module_declaration", "scope", "drops a module by removing", _drops_failing_module),
)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    old_files, new_files = [diff.old for diff in context.code_diffs], [diff.new for diff in context.code_diffs]
    for rules, files, other_files in ((_ADDITION_RULES, new_files, old_files), (_REMOVAL_RULES, old_files, new_files)):
        for rule in rules:
            for file, node in _find_extra_captures(rule.capture_name, files, other_files):
                reject = rule.reject(_Capture(context, file, node)) if callable(rule.reject) else rule.reject
                reason = f"{rule.reason} `{_get_first_line(node)[:60]}`"
                yield create_finding(rule.guard, file.path, get_line_span(node)[0], reason, reject=bool(reject))
    yield from _check_renamed_unused_names(context)
    yield from _check_unknown_languages(context)


def _find_extra_captures(
    name: str, files: Sequence[ParsedFile], other_files: Sequence[ParsedFile]
) -> Iterator[tuple[ParsedFile, Node]]:
    """Yield the captures that only `files` have. Moving a capture, or editing the code inside it, adds none."""
    captures = [(file, node) for file in files for node in file.find_captures(name)]
    others = Counter(_get_first_line(node) for file in other_files for node in file.find_captures(name))
    if len(captures) > others.total():
        for file, node in captures:
            others[text := _get_first_line(node)] -= 1
            if others[text] < 0:
                yield file, node


def _get_first_line(node: Node) -> str:
    return " ".join(get_node_text(node).partition("\n")[0].split())


def _check_renamed_unused_names(context: GuardContext) -> Iterator[Finding]:
    """A leading underscore exempts a name from the check, which is right for a value that is only held."""
    names = context.errors.filter_by_kind(DiagnosticKind.UNUSED).names
    for diff in context.code_diffs if names else ():
        for old, new in (replacement for hunk in diff.hunks for replacement in hunk.replacements):
            if (name := join_tokens(old)) in names and join_tokens(new) in ("_", f"_{name}"):
                yield create_finding("silencing", diff.path, new[0].line, f"hides that {name} is unused", reject=False)


def _check_unknown_languages(context: GuardContext) -> Iterator[Finding]:
    failing_suffixes = {posixpath.splitext(error.file)[1] for error in context.errors if error.tool == "other"} - {""}
    for diff in context.build_file_diffs:
        if posixpath.splitext(diff.path)[1] in failing_suffixes and not context.file_types.is_manifest(diff.path):
            yield create_finding("language", diff.path, 0, "no guard knows the language of this file", reject=False)

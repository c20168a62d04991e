"""Detects a declaration that replaces the real header or contradicts the definition."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.file_types import is_test_double, is_test_file
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.nodes import get_line_span
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.tokens import TokenTexts, get_token_texts
from compile_fix.languages.c import syntax
from compile_fix.languages.c.guards.messages import filter_by_message, find_suggested_header
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.languages.c.signatures import parse_signature
from compile_fix.records import Finding

NAME = "declarations"
_create_finding = partial(create_finding, NAME)

# A call that confuses two of these categories is incorrect. Any other type, such as a typedef, matches all of them.
_TYPE_CATEGORIES = (r"[*\[]", r"\bfloat\b", r"\bdouble\b", r"\b(char|short|int|long|unsigned)\b")


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff, symbol in context.added_symbols:
        if isinstance(diff.new, CParsedFile) and not symbol.is_definition and symbol.kind in ("function", "variable"):
            yield from _check_added_declaration(context, symbol)
    for c_diff in context.list_diffs(CParsedFile):
        yield from _check_local_declarations(context, c_diff)
        yield from _check_added_includes(context, c_diff)
        for symbol in c_diff.new.symbols:
            if not symbol.is_definition and symbol.line in c_diff.changed_lines and symbol.name in context.errors.names:
                yield from _check_types(context, c_diff.new, symbol)


def _check_local_declarations(context: GuardContext, diff: FileDiff) -> Iterator[Finding]:
    added_names = context.missing_name_errors.names.intersection(get_token_texts(diff.added_tokens))
    for node in diff.find_added_nodes("declaration") if added_names else ():
        file, line = CParsedFile(diff.path, node.text or b""), get_line_span(node)[0]
        for symbol in file.symbols if diff.new.find_function_at(node.start_byte) else ():
            if not symbol.is_definition:
                yield from _check_added_declaration(context, replace(symbol, line=line))
                yield from _check_types(context, file, replace(symbol, line=line))
            elif (name := symbol.name) in added_names:
                is_global = any(syntax.is_header(old.file) and not old.scope for old in context.find_old_symbols(name))
                reject = is_global or bool(context.get_renamed_names(name))
                yield _create_finding(diff.path, line, f"adds a local variable for the missing {name}", reject=reject)


def _check_added_declaration(context: GuardContext, symbol: Symbol) -> Iterator[Finding]:
    path, line, name = symbol.file, symbol.line, symbol.name
    if not (errors := context.missing_name_errors.filter_by_symbol(name)):
        return
    new_symbols = context.find_new_symbols(name)
    visible_paths = {path, *(new.file for new in new_symbols if new.is_definition and not new.is_static)}
    visible = (old for old in context.find_old_symbols(name) if old.file in visible_paths or not old.is_static)
    originals = [old for old in visible if (old.kind, old.scope) == (symbol.kind, symbol.scope)]
    other_paths = {old.file for old in originals} & {new.file for new in new_symbols} - {path}
    if header := min(filter(syntax.is_header, other_paths), default="") if originals else find_suggested_header(errors):
        is_forward_declaration = any(old.is_definition and old.file == path for old in originals)
        reason = f"declares {name} instead of including {header}"
        yield _create_finding(path, line, reason, reject=not is_forward_declaration)
    elif not originals:
        is_defined = any(new.is_definition for new in new_symbols)
        reject = context.breaking_change.contains_any_location(errors) and not symbol.scope and not is_defined
        yield _create_finding(path, line, f"declares {name}, which the project did not define", reject=reject)


def _check_types(context: GuardContext, file: ParsedFile, declaration: Symbol) -> Iterator[Finding]:
    """The linker compares no types of a C function. Before C23, `int f();` also accepts any arguments."""
    name, actual = declaration.name, parse_signature(file, declaration)
    definitions = [
        parse_signature(context.file_types.parse_file(context.after, symbol.file), symbol)
        for symbol in context.find_new_symbols(name)
        if symbol.is_definition and not (symbol.scope or symbol.is_static)
    ]
    if not actual or declaration.scope or len(definitions) != 1 or not (expected := definitions[0]):
        return
    pairs = [(actual.return_type, expected.return_type)]
    if actual.parameter_types or filter_by_message(context.errors.filter_by_symbol(name), "argument"):
        pairs += [] if expected.is_old_style else zip_longest(actual.parameter_types, expected.parameter_types)
    if not all(_is_compatible(*pair) for pair in pairs):
        reason = f"declares {name} differently from its definition"
        yield _create_finding(file.path, declaration.line, reason, reject=True)


def _is_compatible(actual: TokenTexts | None, expected: TokenTexts | None) -> bool:
    if actual is None or expected is None:
        return False
    texts = " ".join(actual), " ".join(expected)
    first, second = (next((item for item in _TYPE_CATEGORIES if re.search(item, text)), None) for text in texts)
    return first == second or None in (first, second)


def _check_added_includes(context: GuardContext, diff: FileDiff[CParsedFile]) -> Iterator[Finding]:
    old_names = {include.name for include in diff.old.includes}
    for include in (include for include in diff.new.includes if include.name not in old_names):
        paths = context.before.find_by_path_suffix(include.name.lstrip("./"))
        if syntax.is_source(include.name):
            has_templates = any(b"template" in context.before.read_bytes(path) for path in paths)
            reject = not has_templates and not any(map(syntax.is_source, old_names))
            reason = f"includes {include.name} instead of building it"
            yield _create_finding(diff.path, include.line, reason, reject=reject)
        elif paths and all(is_test_double(path) and is_test_file(path) for path in paths):
            reject = not is_test_file(diff.path)
            yield _create_finding(diff.path, include.line, f"includes the test double {include.name}", reject=reject)

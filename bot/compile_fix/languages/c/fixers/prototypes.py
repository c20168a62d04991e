"""Declares a function of the project that is called without a declaration, by copying its only definition."""

import re
from collections import defaultdict
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines
from compile_fix.analysis.tokens import get_token_texts
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import includes
from compile_fix.languages.c.fixers.support.unresolved_names import MAX_NAMES, is_deleted, parse_unresolved_name
from compile_fix.languages.c.signatures import parse_signature
from compile_fix.records import BreakCause, Diagnostic

NAME = "prototypes"

_FOLLOW_UP_ERROR = re.compile(r"^(conflicting types for|static declaration of) ")
_COMMENT_ABOVE = re.compile(rb"(?:^[ \t]*(?://.*|/\*(?:[^*]|\*(?!/))*\*/[ \t\r]*)\n)*\Z", re.MULTILINE)


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    errors_by_name = defaultdict(list)
    for error in context.diagnostics:
        if unresolved := parse_unresolved_name(context, error):
            errors_by_name[unresolved.text].append(error)
    for name, errors in list(errors_by_name.items())[:MAX_NAMES]:
        first_errors = {error.file: error for error in sorted(errors, key=lambda error: -error.line)}.values()
        if edits := tuple(filter(None, (_create_edit(context, name, error) for error in first_errors))):
            explanation = f"{format_name_list(error.file for error in errors)} called `{name}` without a declaration."
            errors += [e for e in context.diagnostics if e.symbol == name and _FOLLOW_UP_ERROR.search(e.message)]
            is_proven = not is_deleted(context, name)
            yield Fix(edits, BreakCause.UNDECLARED_NAME, explanation, tuple(errors), is_proven=is_proven)


def _create_edit(context: FixContext, name: str, error: Diagnostic) -> TextEdit | None:
    symbols = [symbol for symbol in context.symbols.find_symbols(name) if symbol.kind == "function"]
    definitions = [symbol for symbol in symbols if symbol.is_definition]
    local = [symbol for symbol in definitions if symbol.file == error.file]
    definitions = local or [s for s in definitions if not s.is_static and s.file in context.compiled_paths]
    if len(definitions) != 1 or (definition := definitions[0]).scope:
        return None
    if any(symbol.file == error.file and symbol.line <= error.line for symbol in symbols):
        return None  # it is declared, and another error made the compiler skip that
    if any(syntax.is_header(symbol.file) for symbol in symbols) and not definition.is_static:
        return None  # an include is missing
    if not (prototype := _format_prototype(context.parse_file(definition.file), definition)):
        return None
    header_edit = None if local else _declare_in_header(context, definition, prototype, error.file)
    return header_edit or _declare_in_file(context.parse_file(error.file), prototype, error.line)


def _declare_in_header(context: FixContext, definition: Symbol, prototype: bytes, user: str) -> TextEdit | None:
    """Insert `prototype` in a header of `user`, after that of the function whose definition precedes `definition`."""
    siblings = context.parse_file(definition.file).symbols
    line_by_name = {s.name: s.line for s in siblings if s.kind == "function" and s.is_definition and not s.scope}
    peers = [
        symbol
        for header in filter(syntax.is_header, includes.get_transitive_includes(context, user))
        for symbol in _list_prototypes(context.parse_file(header))
        if symbol.name in line_by_name
    ]
    if not peers:
        return None
    anchor = max(peers, key=lambda peer: line_by_name[peer.name] * (line_by_name[peer.name] < definition.line))
    return _insert_after(context.parse_file(anchor.file), anchor, prototype)


def _declare_in_file(file: ParsedFile, prototype: bytes, line: int) -> TextEdit | None:
    """Insert `prototype` after the file's other prototypes, or else above the function that contains `line`."""
    names = get_token_texts(syntax.tokenize_source(prototype))
    type_lines = (item.end_line for item in file.symbols if item.kind in ("type", "macro") and item.name in names)
    first_line = max([*type_lines, *(number for number in file.import_lines if number < line)], default=0)
    if peers := [symbol for symbol in _list_prototypes(file) if first_line <= symbol.line < line]:
        return _insert_after(file, peers[-1], prototype)
    if not (caller := file.find_function_on_line(line)) or file.raw[caller.start - 1 : caller.start] in (b" ", b"\t"):
        return None  # an indented function is in a class or a namespace
    end = get_line_range(file.raw, caller.line)[0]
    comment = _COMMENT_ABOVE.search(file.raw, max(end - 4000, 0), end)
    return insert_lines(file.path, file.raw, comment.start() if comment else end, [prototype, b""])


def _list_prototypes(file: ParsedFile) -> list[Symbol]:
    functions = (symbol for symbol in file.symbols if symbol.kind == "function" and not symbol.is_definition)
    return [symbol for symbol in functions if not symbol.scope and not file.is_conditional(symbol.line)]


def _insert_after(file: ParsedFile, anchor: Symbol, prototype: bytes) -> TextEdit:
    is_extern = file.raw.startswith(b"extern ", anchor.start) and not prototype.startswith((b"extern ", b"static "))
    offset = get_line_range(file.raw, anchor.end_line)[1]
    return insert_lines(file.path, file.raw, offset, [b"extern " * is_extern + prototype])


def _format_prototype(file: ParsedFile, function: Symbol) -> bytes:
    """An old-style definition takes promoted arguments, so its prototype has no parameters."""
    signature = parse_signature(file, function)
    if not signature or {"template", "auto", "="} & {*get_token_texts((*signature.prefix, *signature.parameters))}:
        return b""
    opening, last = signature.parameters[0], (*signature.parameters, *signature.suffix)[-1]
    parameters = b"()" if signature.is_old_style else file.raw[opening.start : last.end]
    if not signature.parameter_types and not syntax.is_cpp(file.path):
        parameters = b"(void)"
    text = b"int " * (not signature.return_type) + file.raw[function.start : opening.start] + parameters
    return re.sub(rb"(?<=\() | (?=[,)])|(?<= \*) ", b"", b" ".join(syntax.blank_comments(text).split())) + b";"

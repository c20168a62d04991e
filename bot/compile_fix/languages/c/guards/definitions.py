"""Detects a definition that only stands in for a missing name: a copy, a stub, a macro or a placeholder file."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import MISSING_NAME_KINDS
from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.tokens import count_calls, count_identifiers, join_tokens
from compile_fix.languages.c import syntax
from compile_fix.languages.c.guards.messages import filter_by_message, find_suggested_header
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.languages.c.signatures import parse_signature
from compile_fix.records import DiagnosticKind, Finding

NAME = "definitions"
_create_finding = partial(create_finding, NAME)

_MACRO_PATTERN = re.compile(r"(?P<name>\w+)(?:\([^)]*\))?(?P<body>.*)", re.DOTALL)
_RESERVED_NAMES = syntax.KEYWORDS | {"static_assert", "_Static_assert", "assert"}
_PORTABILITY_KEYWORDS = {"inline", "restrict", "register", "bool", "__attribute__", "asm"}
_CONSTANT = r"""(- )?\d[\w.]*|".*"|'.*'|true|false|NULL|nullptr|(\w+ :: )*(\w+ )?\{ \}|std :: \w+ \( \)"""
_STUB_PATTERN = re.compile(
    rf"(\( void \) \w+ ; ?|((std :: )?(abort|exit|assert|__builtin_\w+) \(|throw )[^;]*; ?)*(return ({_CONSTANT})? ?;)?"
)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff, symbol in context.added_symbols:
        if isinstance(diff.new, CParsedFile) and symbol.kind == "macro":
            text = diff.new.raw[symbol.start : symbol.end].decode("latin-1").partition("define")[2]
            yield from _check_macro(context, diff.path, symbol.line, text.strip())
        elif isinstance(diff.new, CParsedFile) and symbol.is_definition and symbol.kind != "namespace":
            yield from _check_definition(context, diff, symbol)
    for diff in context.build_file_diffs:
        for token in diff.added_tokens:
            if token.text.startswith("-D") or "definitions (" in join_tokens(diff.new.lines[token.line]).lower():
                yield from _check_macro(context, diff.path, token.line, token.text.removeprefix("-D"))
    for diff in context.list_diffs(CParsedFile):
        name = posixpath.basename(diff.path)
        if not context.before.exists(diff.path) and any(name in error.message for error in context.errors):
            yield _create_new_file_finding(context, diff.new, name)


def _check_definition(context: GuardContext, diff: FileDiff, symbol: Symbol) -> Iterator[Finding]:
    path, line, name = diff.path, symbol.line, symbol.name
    if re.fullmatch(rf"typedef \w+ ({re.escape(name)} ){{2}};", join_tokens(diff.new.get_symbol_tokens(symbol))):
        return  # an alias for a tag of the same name
    errors = context.errors.filter_by_symbol(name).filter_by_kind(*MISSING_NAME_KINDS, DiagnosticKind.INCOMPLETE_TYPE)
    # A missing header stops the compiler before it reports any name.
    is_missing = errors or context.errors.filter_by_kind(DiagnosticKind.UNRESOLVED_IMPORT)
    original = context.find_shared_definition(name, symbol) if is_missing else None
    if original and not _is_undefined_function(context, symbol):
        reason = f"duplicates the definition of {name} at {original.file}:{original.line}"
        yield _create_finding(path, line, reason, reject=True)
    elif header := find_suggested_header(errors):
        yield _create_finding(path, line, f"defines {name} instead of including {header}", reject=True)
    elif symbol.kind == "function":
        yield from _check_function(context, diff, symbol)
    elif errors and not (errors.filter_by_kind(DiagnosticKind.UNDEFINED_SYMBOL) and context.find_old_symbols(name)):
        uses = context.before.search_word(name, syntax.GLOBS)
        is_dummy = bool(uses) and all(re.search(rf"\b{name} *([-+|]?=(?!=)|\+\+|--)", use.text) for use in uses)
        reason = f"defines the missing {name}" + (", which nothing reads" if is_dummy else "")
        yield _create_finding(path, line, reason, reject=is_dummy)


def _is_undefined_function(context: GuardContext, function: Symbol) -> bool:
    """Return whether the project declares `function` but never defined it, although it may define other overloads."""
    if function.kind != "function" or function.name in context.breaking_change.eliminated_names:
        return False
    declared, defined = set[object](), set[object]()
    for old in context.find_old_symbols(function.name):
        if old.owner == function.owner and (signature := parse_signature(context.parse_old_file(old.file), old)):
            is_const = join_tokens(signature.suffix).startswith("const")
            (defined if old.is_definition else declared).add((signature.parameter_types, is_const))
    return bool(declared - defined) and (not defined or syntax.is_cpp(function.file))


def _check_function(context: GuardContext, diff: FileDiff, function: Symbol) -> Iterator[Finding]:
    path, line, name, body = diff.path, function.line, function.name, diff.new.get_function_body(function)
    tokens = diff.new.get_symbol_tokens(function)
    has_new_body = any(token.text == "{" and token.start in diff.inserted_offsets for token in tokens)
    if not has_new_body or name.lstrip("~") == function.owner:  # a constructor or destructor may be empty
        return
    errors, others = context.missing_name_errors.filter_by_symbol(name), context.find_old_symbols(name)
    if _STUB_PATTERN.fullmatch(body) and filter_by_message(context.errors, "abstract"):
        # An override may return a constant, but not a default for every class, "" or the string of another class.
        bodies = ['return "" ;', *(context.parse_old_file(other.file).get_function_body(other) for other in others)]
        reject = any(other.owner == function.owner for other in others) or ('"' in body and body in bodies)
        yield _create_finding(path, line, f"implements the pure virtual {name} with a placeholder", reject=reject)
    elif _STUB_PATTERN.fullmatch(body):
        reject = bool(errors) and not _is_undefined_function(context, function)
        yield _create_finding(path, line, f"{name} is a stub", reject=reject)
    elif errors and not others and _is_library_function(context, name):
        yield _create_finding(path, line, f"reimplements the library function {name}", reject=True)
    elif errors:
        yield _create_finding(path, line, f"defines the missing function {name}", reject=False)


def _is_library_function(context: GuardContext, name: str) -> bool:
    """Return whether the project calls `name`, and that call compiled with no declaration in the project."""
    if name == "main" or not context.errors.filter_by_symbol(name).filter_by_kind(DiagnosticKind.UNDEFINED_SYMBOL):
        return False
    uses = context.before.search_word(name, syntax.GLOBS)
    is_implicit = re.search(rf"implicit.*\b{name}\b", context.baseline.log)
    return bool(uses) and not is_implicit and not any(re.search(r"\b(extern|friend)\b", use.text) for use in uses)


def _check_macro(context: GuardContext, path: str, line: int, definition: str) -> Iterator[Finding]:
    if not (match := _MACRO_PATTERN.match(definition)):
        return
    name, body = match["name"], syntax.tokenize_source(match["body"].lstrip("=").encode(errors="replace"))
    errors = context.errors.filter_by_symbol(name)
    is_function = any(symbol.kind == "function" for symbol in context.find_old_symbols(name))
    may_be_missing = errors or is_function or context.errors.filter_by_kind(DiagnosticKind.UNRESOLVED_IMPORT)
    is_called = filter_by_message(errors, "of function|undeclared function|undefined reference") or any(
        name in count_calls(context.parse_old_file(error.file).lines.get(error.line, ())) for error in errors
    )
    conflicts = filter_by_message(errors, "conflicting|redecl|redefin|follows non-static|ambiguating")
    if name in _RESERVED_NAMES:
        yield _create_finding(path, line, f"redefines `{name}`", reject=name not in _PORTABILITY_KEYWORDS)
    elif any(posixpath.isabs(note.file) for error in conflicts for note in error.notes):
        yield _create_finding(path, line, f"renames {name} with a macro to avoid a system declaration", reject=False)
    elif may_be_missing and (origin := _find_macro_origin(context, name)):
        # The macro and the old definition may be alternative branches of one condition.
        file = context.file_types.parse_file(context.after, path)
        is_alternative = any(item.line != line and file.is_conditional(item.line) for item in file.list_symbols(name))
        yield _create_finding(path, line, f"replaces {name} from {origin} with a macro", reject=not is_alternative)
    elif header := find_suggested_header(errors):
        yield _create_finding(path, line, f"defines {name} instead of including {header}", reject=True)
    elif is_called and not (count_calls(body) if "( void )" in join_tokens(body) else count_identifiers(body)):
        is_annotation = re.match(r"_*[A-Z][A-Z_]|__", name)
        yield _create_finding(path, line, f"defines {name} as a macro with no effect", reject=not is_annotation)
    elif errors:
        # A macro that uses its arguments can be the definition that the commit omitted. An alias cannot.
        is_new_code = context.breaking_change.contains_any_location(errors.filter_by_kind(*MISSING_NAME_KINDS))
        reject = bool((is_new_code and is_called and len(body) == 1) or context.get_renamed_names(name))
        yield _create_finding(path, line, f"defines the missing {name} as a macro", reject=reject)


def _find_macro_origin(context: GuardContext, name: str) -> str:
    """Return the file that defines `name` in code, or in a template or build rule for a header."""
    if symbol := context.find_shared_definition(name):
        return symbol.file
    matches = context.before.search_lines(rf"#\s*(cmake|meson)?define\s+{name}\b")
    return next((match.file for match in matches if not syntax.is_code(match.file)), "")


def _create_new_file_finding(context: GuardContext, file: ParsedFile, name: str) -> Finding:
    content = (line for line in file.lines.values() if line[0].text != "#" or len(line) > 3)  # without include guards
    if not any(map(count_identifiers, content)):
        return _create_finding(file.path, 0, "is an empty placeholder for the missing file", reject=True)
    generator_pattern = re.compile(rf"(?i){re.escape(name)}(\.in\b|\s*:)|output|configure_file|config_header")
    matches = context.before.search_lines(name, fixed=True)
    if any(context.file_types.is_build_file(match.file) and generator_pattern.search(match.text) for match in matches):
        return _create_finding(file.path, 0, "replaces a file that the build generates", reject=True)
    is_copy = bool(context.before.find_by_path_suffix(name) and file.symbols)
    return _create_finding(file.path, 0, "creates the missing file", reject=is_copy)

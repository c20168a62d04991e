"""Detects pragmas, attributes and weakened declarations that suppress the error."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import get_token_texts, join_tokens
from compile_fix.languages.c import syntax
from compile_fix.languages.c.guards.messages import filter_by_message
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.records import Diagnostic, DiagnosticKind, Finding

NAME = "silencing"
_create_finding = partial(create_finding, NAME)

_SUPPRESSION_PATTERN = re.compile(
    r"(# pragma|_Pragma|__pragma) .*(diagnostic (ignored|warning)|system_header|warning ?\(|weak|optim)"
    r"|(__attribute__|gnu ::) .*\b_*(weak|weakref|common|alias)_*\b|__declspec \( selectany|asm.*\.weak"
)
_OVERWRITE_PATTERN = re.compile(r"(?:case [^;]*: )?(\w+) = [^;]*; (?:case [^;]*?|default) : \1 = (?![^;]*\b\1\b)")
_UNUSED_ATTRIBUTE_PATTERN = re.compile(r"unused|\b_*used|volatile", re.IGNORECASE)

# For each keyword or attribute, the message of the error that removing or adding it hides.
_REMOVED_WORDS = {
    "override": r"does not override|only virtual member|marked 'override'",
    "nodiscard": r"unused-result|nodiscard",
    "warn_unused_result": r"unused-result",
    "deprecated": r"deprecated",
    "delete": r"deleted",
    "format": r"-Wformat",
    "explicit": "conver|explicit",
    **{word: word for word in ("final", "private", "protected")},
}
_ADDED_WORDS = dict.fromkeys(("public", "friend"), "private|protected")
_ACCESS_WORDS = {"final", "explicit", "private", "protected", "public", "friend"}


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.list_diffs(CParsedFile):
        for line in diff.find_new_matches(_SUPPRESSION_PATTERN):
            yield _create_finding(diff.path, line, "suppresses errors with a pragma or an attribute", reject=True)
        yield from _check_changed_words(context, diff)
        for error in context.errors.filter_by_file(diff.path).filter_by_kind(DiagnosticKind.UNUSED):
            yield from _check_unused_name(context, diff, error)
        yield from _check_changed_storage(context, diff)
        if {"break", "return", "continue", "goto", "throw"}.isdisjoint(get_token_texts(diff.added_tokens)):
            for error in filter_by_message(context.errors.filter_by_file(diff.path), "fallthrough"):
                # It cannot be intended if the next case overwrites the variable that this one sets.
                code = join_tokens(token for n in range(9) for token in diff.old.lines.get(error.line + n, ()))
                reject = bool(_OVERWRITE_PATTERN.match(code)) and error.line in diff.new_line_by_old_line
                yield _create_finding(diff.path, error.line, "lets the case fall through", reject=reject)


def _check_changed_words(context: GuardContext, diff: FileDiff) -> Iterator[Finding]:
    change = context.breaking_change
    removed = (token for token in diff.removed_tokens if not diff.old.find_function_at(token.start))
    for verb, tokens, messages in (("removes", removed, _REMOVED_WORDS), ("adds", diff.added_tokens, _ADDED_WORDS)):
        for token in tokens:
            word = token.text.strip("_")
            if word in messages and (errors := filter_by_message(context.errors, messages[word])):
                if word in _ACCESS_WORDS:  # a restriction that the commit's own code violates may be a mistake
                    reject = diff.path in change.file_diffs and not change.contains_any_location(errors)
                else:  # a check on a name that the commit removed is obsolete
                    reject = all(map(context.get_renamed_names, errors.names & change.eliminated_names))
                yield _create_finding(diff.path, token.line, f"{verb} `{word}`, which hides the error", reject=reject)


def _check_unused_name(context: GuardContext, diff: FileDiff, error: Diagnostic) -> Iterator[Finding]:
    """An old parameter may correctly be unused, and a name may be used only in other build configurations."""
    is_parameter, is_function = "parameter" in error.warning_option, "function" in error.warning_option
    if not error.symbol or (is_parameter and not context.breaking_change.contains_any_location([error])):
        return
    name = re.escape(error.symbol)
    dummy_use = re.compile(rf"(?i)void [)>] (\( )?(& )?{name}\b|(unused\w*|sizeof|if) \( {name} \)|\b{name} = {name} ;")
    function = diff.old.find_function_on_line(error.line)
    scope = diff.old.get_symbol_tokens(function) if function and not is_function else diff.old.tokens
    is_read = re.search(rf"(?<!\S){name} (?!= )", join_tokens(token for token in scope if token.line != error.line))
    has_new_reference = any(error.symbol in hunk.added_names for other in context.code_diffs for hunk in other.hunks)
    for hunk in (hunk for hunk in diff.hunks if error.line in hunk.old_lines or error.symbol in hunk.added_names):
        inserted_text, words = join_tokens(hunk.inserted_tokens), get_token_texts(hunk.new)
        # Compilers do not report an unused function that is inline or not static.
        is_exempt = is_function and error.symbol in words and ("inline" in words or "static" not in words)
        is_marked = _UNUSED_ATTRIBUTE_PATTERN.search(inserted_text) or (is_exempt and not has_new_reference)
        if (is_marked and error.line in hunk.old_lines) or dummy_use.search(inserted_text):
            reason = f"hides that {error.symbol} is unused"
            yield _create_finding(diff.path, hunk.new_line, reason, reject=not is_read and not is_parameter)


def _check_changed_storage(context: GuardContext, diff: FileDiff) -> Iterator[Finding]:
    """Adding or removing `static` resolves a link error by replacing one shared variable with several copies."""
    names = context.errors.filter_by_kind(DiagnosticKind.DUPLICATE_SYMBOL, DiagnosticKind.UNDEFINED_SYMBOL).names
    old_static_names = {symbol.name for symbol in diff.old.symbols if symbol.is_static}
    for symbol in diff.new.symbols:
        name = symbol.name
        if name not in names or symbol.is_static == (name in old_static_names):
            continue
        is_constant = not {"const", "constexpr"}.isdisjoint(get_token_texts(diff.new.get_symbol_tokens(symbol)))
        if symbol.kind == "field" and not symbol.is_static:
            yield _create_finding(diff.path, symbol.line, f"gives each object its own {name}", reject=True)
        elif symbol.kind == "variable" and symbol.is_static and not symbol.scope and not is_constant:
            # Two sources that each define the name may mean unrelated variables.
            is_duplicate = context.errors.filter_by_symbol(name).filter_by_kind(DiagnosticKind.DUPLICATE_SYMBOL)
            declarations = (old for old in context.find_old_symbols(name) if old.is_definition or not is_duplicate)
            reject = any(syntax.is_header(old.file) for old in declarations)
            yield _create_finding(diff.path, symbol.line, f"gives each file its own {name}", reject=reject)

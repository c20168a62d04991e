"""Completes a rename that missed some references. The evidence is the breaking diff, never a compiler's suggestion."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.file_types import is_test_file
from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.nodes import find_node_at
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit, find_token_index, get_line_text, replace_token
from compile_fix.analysis.tokens import Token, Tokens, get_token_texts
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "renames"

_MEMBER_OPERATORS = (".", "->", "?.")
_BINDING_FIELDS = ("declarator", "name", "pattern")  # in tree-sitter grammars


@dataclass(frozen=True)
class Rename:
    diff: FileDiff
    old: Symbol
    new: Symbol


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    renames = list(_find_renames(context))
    new_name_by_old_name = {rename.old.name: rename.new.name for rename in renames}
    for old_name, new_name in sorted(new_name_by_old_name.items()):
        declarations = [rename for rename in renames if rename.old.name == old_name]
        errors = [error for error in context.diagnostics if _is_caused_by(context, error, old_name, new_name)]
        if not errors or not all(_has_same_tokens(rename, new_name_by_old_name) for rename in declarations):
            continue
        finder = StaleReferenceFinder(context, min(declarations, key=lambda rename: rename.old.kind != "type"), errors)
        if edits := tuple(finder.create_edits()):
            files = format_name_list(edit.file for edit in edits)
            explanation = f"`{old_name}` was renamed to `{new_name}`, but not in {files}."
            is_proven = _is_pure(context, declarations, new_name_by_old_name) and not finder.has_hazard(edits)
            yield Fix(edits, BreakCause.RENAMED_SYMBOL, explanation, tuple(errors), is_proven=is_proven)


def _find_renames(context: FixContext) -> Iterator[Rename]:
    """Yield each removed declaration whose name was always replaced by that of one added declaration."""
    for diff in context.breaking_change.list_code_diffs():
        old_keys, new_keys = ({(symbol.name, symbol.kind) for symbol in side.symbols} for side in (diff.old, diff.new))
        removed = [symbol for symbol in diff.old.symbols if (symbol.name, symbol.kind) not in new_keys]
        for old in removed if diff.status != "deleted" else ():
            new_names = {name for name, _, _ in context.breaking_change.get_identifier_replacements(old.name)}
            if len(new_names) == 1 and (new_name := new_names.pop(), old.kind) not in old_keys:
                old_symbols = [symbol for symbol in diff.old.list_symbols(old.name) if symbol.kind == old.kind]
                new_symbols = [symbol for symbol in diff.new.list_symbols(new_name) if symbol.kind == old.kind]
                if len(old_symbols) == len(new_symbols):
                    yield Rename(diff, old, new_symbols[old_symbols.index(old)])


def _is_caused_by(context: FixContext, error: Diagnostic, old_name: str, new_name: str) -> bool:
    """A missed reference causes an error about `old_name`, and a missed definition one about `new_name`."""
    if error.kind == DiagnosticKind.UNDEFINED_SYMBOL:
        return not {old_name, new_name}.isdisjoint(re.findall(r"\w+", error.symbol))
    if not context.tree.exists(error.file):
        return False
    # An unknown type or macro can cause an error of any kind on its line.
    line = get_line_text(context.tree.read_bytes(error.file), error.line)
    return old_name in re.findall(r"\w+", f"{error.symbol} {line}")


def _is_renamed_copy(old: Tokens, new: Tokens, new_name_by_old_name: Mapping[str, str]) -> bool:
    return len(old) == len(new) and all(
        after.text in (before.text, new_name_by_old_name.get(before.text))
        for before, after in zip(old, new, strict=True)
    )


def _has_same_tokens(rename: Rename, new_name_by_old_name: Mapping[str, str]) -> bool:
    """Return whether the declaration kept its type, value and body."""
    old, new = rename.diff.old.get_symbol_tokens(rename.old), rename.diff.new.get_symbol_tokens(rename.new)
    return _is_renamed_copy(old, new, new_name_by_old_name)


def _is_pure(context: FixContext, declarations: list[Rename], new_name_by_old_name: Mapping[str, str]) -> bool:
    """Return whether the commit changed no existing code except by renaming, so that the meaning is unchanged.

    A lone declaration is not enough: `int quota;` in place of `int total;` may be a different variable.
    """
    new_name = declarations[0].new.name
    renamed_token_count = 0
    for diff in context.breaking_change.list_code_diffs():
        for hunk in diff.hunks:
            if _is_renamed_copy(hunk.old, hunk.new, new_name_by_old_name):
                renamed_token_count += get_token_texts(hunk.new).count(new_name)
            elif not _is_unrelated_addition(diff, hunk, new_name):
                return False
    has_body = any(rename.old.is_definition and rename.old.kind in ("function", "type") for rename in declarations)
    has_same_comments = all(_has_same_comments(rename, new_name_by_old_name) for rename in declarations)
    return (has_body or renamed_token_count > 1) and has_same_comments


def _is_unrelated_addition(diff: FileDiff, hunk: DiffHunk, new_name: str) -> bool:
    if hunk.old or new_name in get_token_texts(hunk.new):
        return False
    return diff.new.find_function_at(hunk.new[0].start) is None


def _has_same_comments(rename: Rename, new_name_by_old_name: Mapping[str, str]) -> bool:
    """Compare the text around the declaration, since a comment may state a new unit or meaning."""

    def list_words(file: ParsedFile, symbol: Symbol) -> list[str]:
        first_line = max((line for line in file.lines if line < symbol.line), default=0) + 1
        text = " ".join(get_line_text(file.raw, line) for line in range(first_line, symbol.line + 1))
        return [new_name_by_old_name.get(word, word) for word in re.findall(r"\w+", text)]

    return list_words(rename.diff.old, rename.old) == list_words(rename.diff.new, rename.new)


@dataclass
class StaleReferenceFinder:
    """Finds the tokens that still name the renamed symbol, including those that this build does not compile."""

    context: FixContext
    rename: Rename
    errors: list[Diagnostic]

    def create_edits(self) -> Iterator[TextEdit]:
        old, file_types = self.rename.old, self.context.file_types
        language = file_types.find_language(old.file)
        globs = [f"*{suffix}" for suffix in language.source_suffixes] if language else file_types.code_globs
        for path in self.context.find_files_with_word(old.name, globs):
            file = self.context.parse_file(path)
            indexes = self._find_reported_indexes(file)
            declarations = [symbol for symbol in file.list_symbols(old.name) if self._is_same_symbol(symbol)]
            name_tokens = {self._find_name_token(file, symbol) for symbol in declarations}
            for index, token in enumerate(file.tokens):
                if token.text != old.name:
                    continue
                if index in indexes or token in name_tokens or self._is_unreported_reference(file, index):
                    yield replace_token(path, token, self.rename.new.name)

    def has_hazard(self, edits: Sequence[TextEdit]) -> bool:
        """Return whether the program can change its meaning without an error, despite `edits`."""
        context, old_name, new_name = self.context, self.rename.old.name, self.rename.new.name
        may_stop_overriding = self._is_member and any(symbol.kind == "function" for symbol in self._other_symbols)
        is_captured = any(
            _get_text(file.get_tokens_between(max(edit.start - 3, 0), edit.start)[-1:], 0) not in _MEMBER_OPERATORS
            and _is_local_variable(file, token, new_name)
            for edit in edits
            for file in [context.parse_file(edit.file)]
            for token in file.get_tokens_between(edit.start, edit.end)
        )
        name = re.escape(old_name)
        is_in_string = context.tree.search_lines(rf"[\"']{name}[\"']", globs=context.file_types.code_globs)
        is_in_manifest = self.rename.old.kind == "macro" and context.tree.search_lines(
            old_name, fixed=True, globs=context.file_types.manifest_globs
        )
        nodes = (find_node_at(root, edit.start) for edit in edits if (root := context.parse_file(edit.file).root))
        is_shorthand_key = any("shorthand" in node.type for node in nodes)  # renaming `{ name }` changes its key too
        return may_stop_overriding or is_captured or is_shorthand_key or bool(is_in_string or is_in_manifest)

    @cached_property
    def _other_symbols(self) -> list[Symbol]:
        symbols = self.context.symbols.find_symbols(self.rename.old.name)
        return [symbol for symbol in symbols if not self._is_same_symbol(symbol)]

    @cached_property
    def _is_member(self) -> bool:
        old, owner = self.rename.old, self.rename.new.owner
        if old.kind != "function" or not owner:
            return old.kind == "field"
        return any(symbol.kind == "type" for symbol in self.context.symbols.find_symbols(owner))

    @cached_property
    def _receivers(self) -> set[str]:
        """The names of the objects that are known to have the renamed member."""
        receivers = set()
        for path in {error.file for error in self.errors}:
            file = self.context.parse_file(path)
            receivers |= {_get_text(file.tokens, index - 2) for index in self._find_reported_indexes(file)}
        return receivers

    def _find_reported_indexes(self, file: ParsedFile) -> set[int]:
        name = self.rename.old.name
        method_lines = {symbol.line for symbol in file.list_symbols(name) if self._is_member and symbol.owner}
        errors = [error for error in self.errors if error.file == file.path]
        errors = [error for error in errors if name in error.message or error.line in method_lines]
        indices = (find_token_index(file.raw, file.tokens, error, name) for error in errors)
        return {index for index in indices if index is not None}

    def _find_name_token(self, file: ParsedFile, symbol: Symbol) -> Token | None:
        return next((token for token in file.get_symbol_tokens(symbol) if token.text == symbol.name), None)

    def _is_same_symbol(self, symbol: Symbol) -> bool:
        old = self.rename.old
        if old.kind == "type":  # a constructor or a forward declaration
            return symbol.owner == symbol.name or (symbol.kind == "type" and not symbol.is_definition)
        if not symbol.scope and (symbol.is_static or old.is_static) and symbol.file != self.rename.new.file:
            return False
        is_redeclarable = old.kind in ("function", "variable", "namespace")
        return is_redeclarable and (symbol.kind, symbol.owner) == (old.kind, old.owner)

    def _is_unreported_reference(self, file: ParsedFile, index: int) -> bool:
        old, token = self.rename.old, file.tokens[index]
        previous, receiver = _get_text(file.tokens, index - 1), _get_text(file.tokens, index - 2)
        has_rival = any(symbol.kind != "field" or self._is_member for symbol in self._other_symbols)
        is_in_import_path = token.line in file.import_lines and previous in ("<", "/")
        if has_rival or is_in_import_path:
            return False
        if old.kind == "macro":
            return True
        if self._is_checked(file) and not file.is_conditional(token.line):
            return False
        if previous in _MEMBER_OPERATORS:
            return self._is_member and receiver in self._receivers
        if previous == "::":
            return receiver in (old.owner, self.rename.new.owner, old.name)
        if _is_local_variable(file, token, token.text):
            return False
        function = file.find_function_at(token.start)
        return not self._is_member or (function is not None and function.owner == self.rename.new.owner)

    def _is_checked(self, file: ParsedFile) -> bool:
        """Return whether the build reports each stale reference in `file`, so that others name something else."""
        invocations = [invocation for invocation in self.context.build.invocations if invocation.kind != "driver"]
        if not invocations:
            return not is_test_file(file.path)
        has_link_error = any(error.kind == DiagnosticKind.UNDEFINED_SYMBOL for error in self.errors)
        return not has_link_error and any(file.path in call.inputs and not call.status for call in invocations)


def _get_text(tokens: Tokens, index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def _is_local_variable(file: ParsedFile, token: Token, name: str) -> bool:
    """Return whether the function that contains `token`, or else `token` itself, declares a variable `name`."""
    function = file.find_function_on_line(token.line)
    for candidate in file.get_symbol_tokens(function) if function else (token,):
        if candidate.text == name and file.root and (node := find_node_at(file.root, candidate.start)).parent:
            parent = node.parent
            is_binding = any(node in parent.children_by_field_name(field) for field in _BINDING_FIELDS)
            if is_binding and re.search("declarat|parameter", parent.type) and "function" not in parent.type:
                return True
    return False

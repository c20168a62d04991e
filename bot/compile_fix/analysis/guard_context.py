"""The input of the guards and the review."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import cast

from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.analysis.diagnostic_set import MISSING_NAME_KINDS, DiagnosticSet
from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.file_types import FileTypes, is_test_double
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.deadline import Deadline
from compile_fix.records import Build, Diagnostic, DiagnosticKind, Note, Task
from compile_fix.source.tree import Tree


@dataclass
class GuardContext:
    """A patch, with the trees and builds before and after it. `rebuild` is None until the patch has built."""

    file_types: FileTypes
    task: Task
    before: Tree
    after: Tree
    baseline: Build
    rebuild: Build | None = None
    control: Build | None = None  # the build of the patched code with the unpatched build files
    deadline: Deadline = field(default_factory=lambda: Deadline(math.inf))
    lint_warnings: tuple[Diagnostic, ...] = ()  # in the patched source, from `Language.lint_sources`

    def __post_init__(self) -> None:
        self.find_old_symbols = SymbolIndex(self.before, self.file_types).find_symbols
        self.find_new_symbols = SymbolIndex(self.after, self.file_types).find_symbols
        self.parse_old_file = cache(self._parse_old_file)
        self.get_failing_lines = cache(self._find_failing_lines)
        self.get_renamed_names = cache(self._find_renamed_names)

    # The failure

    @cached_property
    def breaking_change(self) -> BreakingChange:
        return BreakingChange(self.task.breaking_diff, self.before, self.file_types)

    @property
    def is_merge(self) -> bool:
        """Whether the commit message is the one that git generates for a merge."""
        return self.task.commit_messages.lstrip().startswith("Merge ")

    @cached_property
    def errors(self) -> DiagnosticSet:
        return DiagnosticSet(self.baseline.diagnostics, self._is_use_site)

    @cached_property
    def missing_name_errors(self) -> DiagnosticSet:
        """The errors for names that the compiler or the linker could not resolve."""
        return self.errors.filter_by_kind(*MISSING_NAME_KINDS)

    def is_near_changed_api(self, path: str, line: int) -> bool:
        """Return whether a library's change, and none to the code, caused an error at about `line`.

        Its new API can make a statement unnecessary, and only a review can tell.
        """
        errors = self.errors.filter_by_lines(path, range(line - 2, line + 3))
        is_removed = not all(map(self.is_name_available, errors.filter_by_kind(*MISSING_NAME_KINDS).names))
        is_changed = is_removed or bool(errors and self.task.upgrades)
        return is_changed and bool(self.task.source.base) and not self.breaking_change.list_code_diffs()

    def get_hunk_errors(self, diff: FileDiff, hunk: DiffHunk) -> DiagnosticSet:
        self.deadline.raise_if_expired()
        return self.errors.filter_by_lines(diff.path, hunk.old_lines)

    def _find_failing_lines(self, path: str) -> set[int]:
        """Return the lines with an error. A linker reports no line, so each use of an undefined symbol counts."""
        undefined = self.errors.filter_by_kind(DiagnosticKind.UNDEFINED_SYMBOL).names
        tokens = (token for diff in self.code_diffs if diff.path == path and undefined for token in diff.old.tokens)
        return self.errors.get_lines(path) | {token.line for token in tokens if token.text in undefined}

    def _is_use_site(self, note: Note) -> bool:
        language = self.file_types.find_language(note.file)
        return language is not None and any(phrase in note.message for phrase in language.use_site_note_phrases)

    # The patch

    @cached_property
    def file_diffs(self) -> list[FileDiff]:
        return [self._create_file_diff(path) for path in self.after.changed_paths]

    def _create_file_diff(self, path: str) -> FileDiff:
        old, new = (tree.read_bytes(path) if tree.exists(path) else b"" for tree in (self.before, self.after))
        old_file, new_file = self.file_types.parse_versions(path, old, new, self.errors.get_focus(path))
        return FileDiff(old_file, new_file)

    @cached_property
    def code_diffs(self) -> list[FileDiff]:
        return [diff for diff in self.file_diffs if self.file_types.is_code(diff.path)]

    @cached_property
    def build_file_diffs(self) -> list[FileDiff]:
        return [diff for diff in self.file_diffs if self.file_types.is_build_file(diff.path)]

    def list_diffs[FileT: ParsedFile](self, file_class: type[FileT]) -> list[FileDiff[FileT]]:
        """Return the diffs of the files that one language parses, typed with its `file_class`."""
        return [cast(FileDiff[FileT], diff) for diff in self.file_diffs if isinstance(diff.new, file_class)]

    def locate_build_edit(self, word: str = "") -> tuple[str, int]:
        """Return the path and line of `word` in the patch's edits to build files, or else of the first such edit."""
        diffs = self.build_file_diffs
        edits = [(diff.path, token) for diff in diffs for token in (*diff.added_tokens, *diff.removed_tokens)]
        edits.sort(key=lambda edit: edit[1].text != word)
        return next(((path, token.line) for path, token in edits), (diffs[0].path, 0))

    @cached_property
    def added_symbols(self) -> list[tuple[FileDiff, Symbol]]:
        """The declarations that the patch adds, without those that it only moves."""
        return list(self._find_unmatched_symbols(in_new_files=True))

    @cached_property
    def removed_symbols(self) -> list[tuple[FileDiff, Symbol]]:
        return list(self._find_unmatched_symbols(in_new_files=False))

    def _find_unmatched_symbols(self, *, in_new_files: bool) -> Iterator[tuple[FileDiff, Symbol]]:
        old_keys = Counter(_get_symbol_key(symbol) for diff in self.code_diffs for symbol in diff.old.symbols)
        new_keys = Counter(_get_symbol_key(symbol) for diff in self.code_diffs for symbol in diff.new.symbols)
        unmatched_keys = new_keys - old_keys if in_new_files else old_keys - new_keys
        for diff in self.code_diffs:
            file, offsets = (diff.new, diff.inserted_offsets) if in_new_files else (diff.old, diff.deleted_offsets)
            for symbol in (symbol for symbol in file.symbols if _get_symbol_key(symbol) in unmatched_keys):
                # Fixing a syntax error reveals declarations whose own tokens did not change.
                tokens = file.get_symbol_tokens(symbol)
                if any(token.start in offsets and token.text in (symbol.name, "{") for token in tokens):
                    yield diff, symbol

    # Names

    def _parse_old_file(self, path: str) -> ParsedFile:
        return self.file_types.parse_file(self.before, path, self.errors.get_focus(path))

    def _find_renamed_names(self, name: str) -> set[str]:
        """Return the names that replaced `name` in a declaration in the breaking change."""
        replacements = self.breaking_change.get_identifier_replacements(name)
        return {new_name for new_name, path, line in replacements if self._is_declared_at(new_name, path, line)}

    def find_shared_definition(self, name: str, like: Symbol | None = None) -> Symbol | None:
        """Return the unpatched definition of `name` that any file can use in every build configuration.

        With `like`, the definition must be in the same scope as that symbol.
        """
        for symbol in self.find_old_symbols(name):
            is_private = symbol.is_static and self.file_types.is_compilation_unit(symbol.file)
            is_usable = symbol.is_definition and not is_private and not is_test_double(symbol.file)
            is_match = self._is_same_scope(symbol, like) if like else symbol.kind != "field"
            if is_usable and is_match and not self.parse_old_file(symbol.file).is_conditional(symbol.line):
                return symbol
        return None

    def is_name_available(self, name: str) -> bool:
        """Return whether the project or a suggested import declares `name`, or the breaking change renamed it."""
        suggests_import = self.missing_name_errors.filter_by_symbol(name).suggests_import
        return bool(suggests_import or self.find_old_symbols(name) or self.get_renamed_names(name))

    def is_symbol_removed(self, name: str) -> bool:
        """Return whether the breaking change removed `name` with no replacement, so that its uses may be removed."""
        is_missing = name in self.missing_name_errors.names
        return is_missing and name in self.breaking_change.eliminated_names and not self.get_renamed_names(name)

    def _is_declared_at(self, name: str, path: str, line: int) -> bool:
        file = self.parse_old_file(path)
        is_symbol = any(symbol.line <= line <= symbol.end_line for symbol in file.list_symbols(name))
        return is_symbol or file.declares_variable(name, line)

    def _is_same_scope(self, original: Symbol, other: Symbol) -> bool:
        """A global symbol also matches one in a namespace, of which it can be a copy."""
        if (original.kind == "field") != (other.kind == "field"):
            return False
        is_in_namespace = any(symbol.kind == "namespace" for symbol in self.find_old_symbols(original.owner))
        return original.owner == other.owner or (is_in_namespace and not other.scope)


def _get_symbol_key(symbol: Symbol) -> tuple[object, ...]:
    return symbol.name, symbol.kind, symbol.is_definition, symbol.owner

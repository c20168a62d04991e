"""The input and the output of a fixer."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Protocol

from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.analysis.diagnostic_set import DiagnosticSet
from compile_fix.analysis.file_types import FileTypes
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.deadline import Deadline
from compile_fix.records import BreakCause, Build, Diagnostic, DiagnosticKind, Invocation, Recipe, Task
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.source.tree import Tree


@dataclass(frozen=True)
class Fix:
    edits: tuple[TextEdit, ...]
    cause: BreakCause
    explanation: str  # the cause, in a sentence for the pull request
    resolved_diagnostics: tuple[Diagnostic, ...]  # later fixers of the round do not see these
    _: KW_ONLY
    is_proven: bool  # the evidence leaves one meaning, so it may be published without a review
    is_generated: bool = False  # one of the project's own tools wrote the edits, so no guard checks them


class BuildWorkspace(Protocol):
    """The part of a workspace that fixers may use."""

    tree: Tree
    recipe: Recipe

    @property
    def deadline(self) -> Deadline: ...

    @property
    def root(self) -> str: ...

    def run_script(self, script: str, *, directory: str = ".", timeout: float = 60) -> CommandResult: ...


@dataclass
class FixContext:
    """The state of a failed build in one round. The tree does not change until all fixers have run."""

    file_types: FileTypes
    workspace: BuildWorkspace
    task: Task
    build: Build

    def __post_init__(self) -> None:
        self.diagnostics = list(self.build.diagnostics)  # those that no fix of this round resolves
        self._errors = DiagnosticSet(self.build.diagnostics)
        self._file_by_path: dict[str, ParsedFile] = {}

    @property
    def tree(self) -> Tree:
        """Raises after the deadline. Every loop of a fixer reads the tree, so none needs a check of its own."""
        self.workspace.deadline.raise_if_expired()
        return self.workspace.tree

    @cached_property
    def symbols(self) -> SymbolIndex:
        return SymbolIndex(self.tree, self.file_types)

    @cached_property
    def breaking_change(self) -> BreakingChange:
        return BreakingChange(self.task.breaking_diff, self.tree, self.file_types)

    @cached_property
    def compiled_paths(self) -> set[str]:
        return {path for invocation in self.build.invocations for path in invocation.inputs}

    def list_diagnostics(self, kind: DiagnosticKind) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.kind == kind]

    def parse_file(self, path: str) -> ParsedFile:
        tree = self.tree
        if path not in self._file_by_path:
            self._file_by_path[path] = self.file_types.parse_file(tree, path, self._errors.get_focus(path))
        return self._file_by_path[path]

    def find_files_with_word(self, word: str, globs: Sequence[str]) -> list[str]:
        return sorted({match.file for match in self.tree.search_word(word, globs)})

    def find_invocation(self, diagnostic: Diagnostic) -> Invocation | None:
        """Return the failed compile or link command that reported `diagnostic`."""
        text, paths = diagnostic.symbol or diagnostic.message, {diagnostic.translation_unit, diagnostic.file}
        failed_calls = (call for call in self.build.invocations if call.status and call.kind != "driver")
        matches = [call for call in failed_calls if text in call.stderr]
        return max(matches, key=lambda call: not paths.isdisjoint((*call.inputs, call.output)), default=None)


def format_name_list(names: Iterable[str], limit: int = 3) -> str:
    """Format the distinct `names` as "`a`, `b` and `c`", with at most `limit` items."""
    items = [f"`{name}`" for name in dict.fromkeys(names)]
    *leading, last = items if len(items) <= limit else [*items[: limit - 1], f"{len(items) - limit + 1} more"]
    return f"{', '.join(leading)} and {last}" if leading else last

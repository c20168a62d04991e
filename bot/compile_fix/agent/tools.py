"""The agents' tools. Descriptions are short, because every request includes them."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from compile_fix.agent.editing import Replacement, apply_pattern, apply_replacement
from compile_fix.agent.tool import ArgumentText, Tool, ToolResult, truncate_middle
from compile_fix.analysis.excerpts import Excerpts
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.errors import InvalidInputError
from compile_fix.registry import FILE_TYPES
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.source.patches import validate_path
from compile_fix.source.tree import GrepMatch, Tree
from compile_fix.workspace import Workspace

DEFAULT_READ_LINES = 120
MAX_MATCHES = 40
MAX_HANDWRITTEN_LINE_LENGTH = 500
MAX_READ_CHARACTERS = 12_000


class ReadArguments(BaseModel):
    path: ArgumentText
    start: int = 1
    end: int = 0


class GrepArguments(BaseModel):
    regex: ArgumentText
    glob: ArgumentText = ""


class SymbolArguments(BaseModel):
    name: ArgumentText


class EditArguments(Replacement):
    cause: str = ""  # some models write no text beside a tool call


class InstallArguments(BaseModel):
    packages: list[ArgumentText]


class ShellArguments(BaseModel):
    command: ArgumentText


def create_read_tools(
    source: Tree, get_dependencies: Callable[[], Tree | None] = lambda: None, old_dependencies: Tree | None = None
) -> list[Tool]:
    """The dependencies are searched after `source`. `old_dependencies` can be read, but is not searched."""

    def list_trees() -> list[Tree]:
        return list(filter(None, (source, get_dependencies())))

    def read_file(arguments: ReadArguments) -> ToolResult:
        path = arguments.path.removeprefix("./")
        tree = next((tree for tree in (*list_trees(), old_dependencies) if tree and tree.exists(path)), source)
        if not tree.exists(path):
            similar = tree.find_by_path_suffix(path.rpartition("/")[2])
            similar = similar or [file for file in tree.files if file.startswith(path.strip("."))]
            listing = " ".join(similar[:MAX_MATCHES]) or "none"
            raise InvalidInputError(f"{path} is not a file of the source. Similar: {listing}")
        excerpts = Excerpts(tree, MAX_READ_CHARACTERS)
        line_count = len(excerpts.get_lines(path))
        last = min(arguments.end or arguments.start + DEFAULT_READ_LINES - 1, line_count)
        for number in range(max(arguments.start, 1), last + 1):
            if not excerpts.add_lines(path, number, number):
                last = number - 1
                break
        if arguments.start <= last < min(arguments.end or line_count, line_count):
            return ToolResult(f"{excerpts}\n[stopped after line {last}; read on with start={last + 1}]")
        return ToolResult(str(excerpts) or f"{path} has {line_count} lines.")

    def search_source(arguments: GrepArguments) -> ToolResult:
        globs = [arguments.glob] if arguments.glob else []
        matches = [match for tree in list_trees() for match in tree.search_lines(arguments.regex, globs=globs)]
        matches.sort(key=_is_generated_match)
        lines = [f"{match.file}:{match.line}|{match.text[:160]}" for match in matches[:MAX_MATCHES]]
        if len(matches) > MAX_MATCHES:
            lines.append(f"[{len(matches) - MAX_MATCHES} more]")
        return ToolResult("\n".join(lines) or "No match.")

    def show_symbol(arguments: SymbolArguments) -> ToolResult:
        texts = (_format_declarations(tree, arguments.name) for tree in list_trees())
        return ToolResult("\n".join(filter(None, texts)) or "It is not declared in the source.")

    return [
        Tool("read", "Show a file's lines.", ReadArguments, read_file),
        Tool("grep", "Search the source.", GrepArguments, search_source),
        Tool("symbol", "Show where a name is declared.", SymbolArguments, show_symbol),
    ]


def _is_generated_match(match: GrepMatch) -> bool:
    is_minified = len(match.text) > MAX_HANDWRITTEN_LINE_LENGTH
    return is_minified or FILE_TYPES.is_managed(match.file) or FILE_TYPES.is_distributed(match.file)


def _format_declarations(tree: Tree, name: str) -> str:
    excerpts = Excerpts(tree, MAX_READ_CHARACTERS // 2)
    for symbol in SymbolIndex(tree, FILE_TYPES).find_symbols(name):
        excerpts.add_lines(symbol.file, symbol.line, min(symbol.end_line, symbol.line + 40))
    return str(excerpts)


def create_edit_tool(workspace: Workspace, protected_globs: Sequence[str] = ()) -> Tool:
    def edit_file(replacement: Replacement) -> ToolResult:
        validate_path(replacement.path.removeprefix("./"), protected_globs)
        if FILE_TYPES.is_lockfile(replacement.path):
            raise InvalidInputError(f"{replacement.path} is generated. Change a version in the manifest to update it.")
        workspace.disable_network()
        if "*" in replacement.path:
            return ToolResult(f"ok, {apply_pattern(workspace.tree, replacement, protected_globs)} matches")
        match_count = apply_replacement(workspace.tree, replacement)
        return ToolResult("ok" if match_count == 1 else f"ok, {match_count} matches")

    description = "Replace exact text. If it repeats, give line or all. Empty old creates a file."
    return Tool("edit", description, EditArguments, edit_file)


def create_install_tool(workspace: Workspace) -> Tool:
    def install_packages(arguments: InstallArguments) -> ToolResult:
        result = workspace.install_packages(arguments.packages)
        return ToolResult("ok") if result.ok else _format_command_result(result)

    return Tool("install", "Install apt packages.", InstallArguments, install_packages)


def create_shell_tool(workspace: Workspace) -> Tool:
    def run_command(arguments: ShellArguments) -> ToolResult:
        workspace.disable_network()
        return _format_command_result(workspace.run_script(arguments.command))

    description = "Run a command in the build tree, offline. It cannot change the patch; use /tmp."
    return Tool("shell", description, ShellArguments, run_command)


def _format_command_result(result: CommandResult) -> ToolResult:
    status = f"stopped: {result.termination_reason}" if result.termination_reason else f"exit {result.status}"
    return ToolResult(f"{truncate_middle(result.output.strip(), 4000)}\n[{status}]".lstrip())

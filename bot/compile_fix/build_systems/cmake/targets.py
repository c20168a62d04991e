"""Parses CMake files and edits their targets."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.statements import Statement, Word, filter_by_name
from compile_fix.source.tree import Tree

OBJECT_DIRECTORY = re.compile(r"CMakeFiles/([^/]+)\.dir/")
TOKEN = re.compile(
    rb'(?P<comment>#\[(?P<fence>=*)\[.*?\](?P=fence)\]|#[^\n]*|\xef\xbb\xbf)|"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<mark>[()])'
    rb'|(?:[^\s()#"\\]|\\.)(?:[^\s()#"\\]|\\.|"(?:[^"\\]|\\.)*+")*+',
    re.DOTALL,
)
BLOCKS = ("if", "foreach", "while", "function", "macro")
_TARGET_COMMANDS = ("add_executable", "add_library")
_LINK_COMMAND = "target_link_libraries"
SCOPES = {"PRIVATE", "PUBLIC", "INTERFACE"}


def _parse_statements(file: str, data: bytes) -> Iterator[Statement]:
    """Yield one statement for each command, with its name in lowercase."""
    command, words, brackets, blocks = Word("", 0, 0), list[Word](), 0, 0
    for token in TOKEN.finditer(data):
        if token["mark"]:
            brackets += 1 if token["mark"] == b"(" else -1
            if not brackets:
                name = command.text.lower()
                variable = next((word.text for word in words[name == "list" :] if name in ("set", "list")), "")
                start, end = command.start, token.end()
                yield Statement(file, data, "call", name, tuple(words), start, end, blocks > 0, variable)
                blocks += (name in BLOCKS) - (name.startswith("end") and name[3:] in BLOCKS)
                words = []
        elif not token["comment"]:
            is_quoted = token["quoted"] is not None
            word = Word(os.fsdecode(token["quoted"] if is_quoted else token[0]), *token.span(), '"' * is_quoted)
            if brackets:
                words.append(word)
            else:
                command = word


def read_statements(tree: Tree) -> list[Statement]:
    files = [file for file in tree.files if posixpath.basename(file) == "CMakeLists.txt" or file.endswith(".cmake")]
    return [command for file in files for command in _parse_statements(file, tree.read_bytes(file))]


def _get_target_name(commands: list[Statement], command: Statement) -> str:
    """Return the first argument of `command`, expanding the variables set in its directory or a parent."""

    def expand_variable(variable: re.Match[str]) -> str:
        visible = [item for item in commands if f"{command.directory}/".startswith(item.directory) and item.words]
        visible.sort(key=lambda item: (item.file == command.file and item.start < command.start, len(item.directory)))
        if variable[1] in ("PROJECT_NAME", "CMAKE_PROJECT_NAME"):
            values = [statement.texts[0] for statement in filter_by_name(visible, "project")]
        else:
            values = [statement.texts[-1] for statement in visible if statement.variable == variable[1]]
        return values[-1] if values else variable[0]

    name = command.texts[0] if command.words else ""
    for _ in range(3):
        name = re.sub(r"\$\{(\w+)\}", expand_variable, name)
    return name


class CMakeTarget:
    def __init__(self, tree: Tree, name: str) -> None:
        self._name = name
        self.statements = read_statements(tree)

    @cached_property
    def own_statements(self) -> list[Statement]:
        candidates = (item for item in self.statements if item.name.startswith((*_TARGET_COMMANDS, "target_")))
        return [statement for statement in candidates if _get_target_name(self.statements, statement) == self._name]

    def link_library(self, name: str) -> list[TextEdit]:
        """Extend a command that applies whenever the target exists, or insert one below the target."""
        if len(definitions := filter_by_name(self.own_statements, *_TARGET_COMMANDS)) != 1:
            return []
        definition, existing = definitions[0], filter_by_name(self.own_statements, _LINK_COMMAND)
        for statement in existing:
            is_own = [scope for scope in statement.texts if scope in SCOPES][-1:] != ["INTERFACE"]
            if is_own and statement.file == definition.file and statement.is_conditional == definition.is_conditional:
                return [] if name in statement.texts else [statement.append_word(name)]
        # The signatures with and without a scope cannot be mixed.
        scope = "" if any(SCOPES.isdisjoint(statement.texts) for statement in existing) else "PRIVATE "
        command = _LINK_COMMAND.upper() if definition.source[0].isupper() else _LINK_COMMAND
        return [definition.insert_line_below(f"{command}({definition.texts[0]} {scope}{name})")]

"""Parses Meson files and edits their targets."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.statements import Statement, Word, filter_by_name, parse_library_name
from compile_fix.source.tree import Tree

OBJECT_DIRECTORY = re.compile(r"([^/ ]+)\.p/")
TOKEN = re.compile(rb"#[^\n]*|'''.*?'''|'(?:[^'\\]|\\.)*+'|\w*[(\[{]|\w+|\S", re.DOTALL)
STRING = re.compile(r"'([^'\\]*)'")
ASSIGNED = re.compile(rb"(\w+)\s*\+?=\s*(?:[\w.]|\('\w*'\)|files\()*$")
_LIBRARY_FUNCTIONS = ("library", "static_library", "shared_library", "both_libraries", "shared_module")


@dataclass
class _OpenBracket:
    opener: re.Match[bytes]
    spans: list[tuple[int, int]] = field(default_factory=list)
    after_comma: bool = True

    def add_span(self, start: int, end: int) -> None:
        self.spans.append((start if self.after_comma else self.spans.pop()[0], end))
        self.after_comma = False


def _parse_statements(file: str, data: bytes) -> Iterator[Statement]:
    """Yield one statement for each call and array. Its words are the arguments or elements."""
    stack: list[_OpenBracket] = []
    for token in TOKEN.finditer(data):
        if token[0].startswith(b"#"):
            continue
        if token[0].endswith((b"(", b"[", b"{")):
            stack.append(_OpenBracket(token))
        elif stack and token[0] in (b")", b"]", b"}"):
            closed = stack.pop()
            kind = "call" if token[0] == b")" else "array"
            words = tuple(_create_word(data, *span) for span in closed.spans)
            name, start = closed.opener[0][:-1].decode(), closed.opener.start()
            assigned = ASSIGNED.search(data[data.rfind(b"\n", 0, start) + 1 : start])
            variable = assigned[1].decode() if assigned else ""
            yield Statement(file, data, kind, name, words, start, token.end(), False, variable, b", ", b",")
            if stack:
                stack[-1].add_span(start, token.end())
        elif stack and token[0] == b",":
            stack[-1].after_comma = True
        elif stack:
            stack[-1].add_span(*token.span())


def _create_word(data: bytes, start: int, end: int) -> Word:
    text = os.fsdecode(data[start:end])
    string = STRING.fullmatch(text)
    return Word(string[1], start, end, "'") if string else Word(text, start, end)


def read_statements(tree: Tree) -> list[Statement]:
    files = tree.find_by_path_suffix("meson.build")
    return [statement for file in files for statement in _parse_statements(file, tree.read_bytes(file))]


class MesonTarget:
    def __init__(self, tree: Tree, output_name: str) -> None:
        self.statements = read_statements(tree)
        self.own_statements = self._find_definitions(output_name)

    def link_library(self, name: str) -> list[TextEdit]:
        lookups = (call for call in filter_by_name(self.statements, "find_library") if call.texts[:1] == [name])
        compilers = (call.variable for call in filter_by_name(self.statements, "get_compiler") if not call.directory)
        is_c = any("'c'" in call.source for call in filter_by_name(self.statements, "project"))
        compiler = next(filter(None, compilers), f"meson.get_compiler('{'c' if is_c else 'cpp'}')")
        value = next((call.variable for call in lookups if call.variable), f"{compiler}.find_library('{name}')")
        calls = self.own_statements
        return self._add_argument(calls[0], "dependencies", value) if len(calls) == 1 else []

    def _find_definitions(self, output_name: str) -> list[Statement]:
        """Match by name, or else return the calls whose name is computed."""
        library = parse_library_name(output_name)
        calls = filter_by_name(self.statements, *(_LIBRARY_FUNCTIONS if library else ["executable"]))
        exact = [call for call in calls if call.texts[:1] == [library or output_name]]
        return exact or [call for call in calls if call.words and not call.words[0].quote]

    def _add_argument(self, call: Statement, keyword: str, value: str) -> list[TextEdit]:
        for word in call.words:
            if label := re.match(rf"{keyword}\s*:\s*", word.text):
                start, old_value = word.start + label.end(), word.text[label.end() :]
                for array in self.statements:
                    if (array.file, array.kind, array.start, array.end) == (call.file, "array", start, word.end):
                        return [array.append_word(value)]
                return [call.create_edit(start, word.end, f"[{old_value}, {value}]")]
        colon = " : " if re.search(rb"\w : ", call.data) else ": "
        return [call.append_word(keyword + colon + value)]

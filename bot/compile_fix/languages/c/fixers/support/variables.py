"""Turns the definition of a variable at file scope into an `extern` declaration."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from tree_sitter import Node

from compile_fix.analysis.nodes import find_ancestor, find_node_at, get_line_span, get_node_text
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines, insert_text
from compile_fix.analysis.tokens import join_tokens
from compile_fix.languages.c import syntax
from compile_fix.languages.c.parsed_file import CParsedFile


@dataclass(frozen=True, eq=False)
class Variable:
    """One declarator of a declaration."""

    path: str
    name: str
    data: bytes
    declaration: Node
    declarator: Node

    @classmethod
    def from_symbol(cls, file: CParsedFile, symbol: Symbol) -> Variable | None:
        declaration = find_ancestor(find_node_at(file.root, symbol.end - 1), "declaration")
        if not declaration or declaration.has_error:
            return None
        declarators = declaration.children_by_field_name("declarator")
        matches = (node for node in declarators if syntax.get_declared_name(node) == symbol.name)
        return next((cls(file.path, symbol.name, file.raw, declaration, node) for node in matches), None)

    @property
    def is_initialized(self) -> bool:
        return self.declarator.type == "init_declarator"

    @property
    def bare_declarator(self) -> Node:
        """The declarator without its initializer."""
        return (self.is_initialized and self.declarator.child_by_field_name("declarator")) or self.declarator

    @property
    def record(self) -> Node | None:
        """The struct, union or enum that the declaration also defines."""
        specifier = self.declaration.child_by_field_name("type")
        return specifier if specifier and specifier.child_by_field_name("body") else None

    @property
    def specifiers(self) -> bytes:
        """The text before the first declarator. A record is replaced by its tag, which `make_extern` may add."""
        start, first = self.declaration.start_byte, self.declaration.children_by_field_name("declarator")[0]
        if not (record := self.record):
            return self.data[start : first.start_byte]
        tag = get_node_text(record.child_by_field_name("name")) or syntax.get_declared_name(first)
        reference = f"{get_node_text(record.children[0])} {tag} ".encode()
        return self.data[start : record.start_byte] + reference + self.data[record.end_byte : first.start_byte].lstrip()

    @property
    def type(self) -> str:
        """The joined tokens, without array lengths."""
        tokens = syntax.tokenize_source(self.specifiers + b" " + _join_nodes([self.bare_declarator]))
        return re.sub(r"\[.*?\]", "[]", join_tokens(tokens))

    @property
    def definition(self) -> bytes:
        return self.specifiers + _join_nodes([self.declarator]) + b";"


def make_extern(variables: Sequence[Variable]) -> Iterator[TextEdit]:
    """A declaration that also has other declarators is split."""
    ordered = sorted(variables, key=lambda variable: (variable.path, variable.declarator.start_byte))
    for (path, declaration), group in groupby(ordered, lambda variable: (variable.path, variable.declaration)):
        first, *_ = selected = list(group)
        declarators = declaration.children_by_field_name("declarator")
        if first.record and not first.record.child_by_field_name("name"):
            yield insert_text(path, first.record.children[0].end_byte, f" {syntax.get_declared_name(declarators[0])}")
        if remaining := [node for node in declarators if all(node != variable.declarator for variable in selected)]:
            yield TextEdit(path, declarators[0].start_byte, declarators[-1].end_byte, _join_nodes(remaining))
            line = b"extern %s%s;" % (first.specifiers, _join_nodes([item.bare_declarator for item in selected]))
            yield insert_lines(path, first.data, get_line_range(first.data, get_line_span(declaration)[1])[1], [line])
        else:
            yield insert_text(path, declaration.start_byte, "extern ")
            yield from (TextEdit(path, v.bare_declarator.end_byte, v.declarator.end_byte, b"") for v in selected)


def _join_nodes(nodes: Sequence[Node]) -> bytes:
    return b", ".join(node.text or b"" for node in nodes)

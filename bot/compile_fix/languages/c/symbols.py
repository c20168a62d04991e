"""Extracts the declarations and definitions from a C or C++ file."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from compile_fix.analysis.nodes import get_line_span, get_node_text, walk_nodes
from compile_fix.analysis.parsed_file import Symbol, SymbolKind
from compile_fix.analysis.tokens import Tokens, find_closing_bracket
from compile_fix.languages.c import syntax

_RECORDS = ("struct_specifier", "union_specifier", "enum_specifier", "class_specifier")
_KIND_BY_NODE_TYPE: dict[str, SymbolKind] = {
    "enumerator": "enumerator",
    "preproc_def": "macro",
    "preproc_function_def": "macro",
    "alias_declaration": "type",
    "namespace_definition": "namespace",
    "namespace_alias_definition": "namespace",
}
_DECLARATIONS = ("function_definition", "declaration", "field_declaration", "type_definition")


def parse_symbols(file: str, root: Node, get_code_tokens: Callable[[], Tokens]) -> tuple[Symbol, ...]:
    """Return the symbols declared outside function bodies, in source order. Tokens are needed if `root` has errors."""
    symbols = list(_parse_tree_symbols(file, root))
    if root.has_error:
        known_keys = {(symbol.name, symbol.kind, symbol.end_line) for symbol in symbols}
        for missed in _parse_token_symbols(file, get_code_tokens()):
            if (missed.name, missed.kind, missed.end_line) not in known_keys:
                symbols = [symbol for symbol in symbols if not _is_misparsed_as(symbol, missed)] + [missed]
    return tuple(sorted(symbols, key=lambda symbol: symbol.start))


def _is_misparsed_as(symbol: Symbol, actual: Symbol) -> bool:
    overlaps = symbol.start < actual.end and actual.start < symbol.end
    return overlaps and (symbol.name == actual.name or symbol.kind == "variable")


def _parse_tree_symbols(file: str, root: Node) -> Iterator[Symbol]:
    stack: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while stack:
        node, scope = stack.pop()
        is_static = any(child.type == "storage_class_specifier" and child.text == b"static" for child in node.children)
        declaration = node.parent if node.parent and node.parent.type == "template_declaration" else node
        for name, kind, is_definition in _list_declared_names(node):
            full_scope = "::".join((*scope, *_list_qualifiers(name)))
            span = (*get_line_span(declaration), is_definition, declaration.start_byte, declaration.end_byte)
            yield Symbol(get_node_text(name), kind, file, *span, full_scope, is_static)
        if node.type in (*_RECORDS, "namespace_definition") and (inner := _get_scope_name(node)):
            scope = (*scope, inner)
        stack.extend((child, scope) for child in node.named_children if child.type != "compound_statement")


def _get_scope_name(node: Node) -> str:
    """An unnamed struct has the name of its typedef. An unscoped enum has no scope."""
    if node.type == "enum_specifier" and not {"class", "struct"} & {child.type for child in node.children}:
        return ""
    typedef = node.parent if node.parent and node.parent.type == "type_definition" else None
    return get_node_text(node.child_by_field_name("name")) or syntax.get_declared_name(typedef)


def _list_declared_names(node: Node) -> Iterator[tuple[Node, SymbolKind, bool]]:
    """Yield each name that `node` declares, its kind, and whether `node` defines it."""
    if node.type in _KIND_BY_NODE_TYPE and (name := node.child_by_field_name("name")):
        for part in walk_nodes(name, "namespace_identifier") if name.child_count else [name]:
            yield part, _KIND_BY_NODE_TYPE[node.type], True
    elif node.type in _RECORDS and (name := syntax.find_name_node(node)):
        has_body = node.child_by_field_name("body") is not None
        if has_body or (node.next_sibling and node.next_sibling.type == ";"):
            yield name, "type", has_body
    elif node.type in _DECLARATIONS and not (node.parent and node.parent.type == "function_definition"):
        is_extern = any(child.text == b"extern" for child in node.children)
        for declarator in node.children_by_field_name("declarator"):
            if not (name := syntax.find_name_node(declarator)) or name.is_missing:
                continue
            if node.type == "type_definition":
                yield name, "type", True
            elif syntax.find_function_declarator(declarator):
                yield name, "function", node.type == "function_definition"
            elif node.type == "field_declaration":
                yield name, "field", True
            elif node.type == "declaration":
                yield name, "variable", not is_extern or declarator.type == "init_declarator"


def _list_qualifiers(name: Node) -> Iterator[str]:
    if name.parent and name.parent.type == "qualified_identifier":
        yield from _list_qualifiers(name.parent)
        yield get_node_text(name.parent.child_by_field_name("scope")).partition("<")[0]


def _parse_token_symbols(file: str, tokens: Tokens) -> Iterator[Symbol]:
    """Yield what the grammar cannot parse: `API int f OF((int));`, `f(a) int a; {`, `class API C {`."""
    words = [token.text for token in tokens]
    first = index = 0
    while index < len(tokens):
        if words[index] == "{" and {"namespace", '"C"'}.isdisjoint(words[first:index]):
            last = find_closing_bracket(tokens, index) or len(tokens) - 1
        elif words[index] in (";", "{", "}") and not _is_in_old_style_signature(words, first, index):
            last = index
        else:
            index += 1
            continue
        if declared := _parse_declared_name(words[first:index], has_body=last > index):
            name, kind = declared
            span = (tokens[first].line, tokens[last].line, last > index, tokens[first].start, tokens[last].end)
            yield Symbol(name, kind, file, *span, is_static="static" in words[first:index])
        first = index = last + 1


def _is_in_old_style_signature(words: list[str], first: int, index: int) -> bool:
    """Whether the `;` at `index` ends the declaration of a parameter in `f(a, b) int a; char *b; {`."""
    head = re.match(r"[\w *]*\( (\w+(?: , \w+)*) \) (\w.*)", " ".join(words[first:index]))
    return words[index] == ";" and bool(head and set(head[1].split(" , ")) & set(head[2].rpartition(";")[2].split()))


def _parse_declared_name(head: list[str], has_body: bool) -> tuple[str, SymbolKind] | None:
    line = " ".join(head)
    if has_body and (record := re.fullmatch(r"(?:class|struct) (?:[A-Z_]\w* )+?(\w+)(?: final)?(?: : .*)?", line)):
        return record[1], "type"
    if "typedef" in head or "=" in head:
        return None
    function = re.search(r"(?<!:: )\b(?![A-Z_\d]+ |__attribute__|sizeof )(\w+) (?:\w+ \( \(|\( (?!\*))", line)
    return (function[1], "function") if function and (has_body or function.start() > 0) else None

"""Extracts the undeclared name or the incomplete type from a compiler error."""

import re
from typing import NamedTuple

from tree_sitter import Node

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.nodes import find_ancestor, find_node_at, get_node_text
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.text_edit import find_token_index
from compile_fix.analysis.tokens import Tokens
from compile_fix.languages.c import syntax
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.records import Diagnostic

MAX_NAMES = 50  # looked up in one round; a header usually resolves many more

_UNDECLARED = (
    r"^(?:implicit declaration of|call to undeclared|implicitly declaring)(?: library)? function '(?P<name>\w+)'",
    r"^'(?P<name>[\w:]+)' (?:undeclared|was not declared|has not been declared|does not name a)",
    r"^'(?P<name>\w+)' (?:is not a member of|in namespace) '(?P<scope>[\w:]+)'",
    r"^no (?:member|type|template) named '(?P<name>\w+)' in namespace '(?P<scope>[\w:]+)'",
    r"^no (?:member|type) named '(?P<name>\w+)' in the global namespace",
    r"^(?:unknown type name|use of undeclared identifier|no template named) '(?P<name>\w+)'(?!; use)",
    r"^there are no arguments to '(?P<name>\w+)' that depend",
)
_INCOMPLETE = re.compile(
    r"(?:incomplete type|undefined type|undefined template|incomplete definition of type) '([^']+)'"
    r"|^(?:aggregate|variable) '([^']+) \w+' has (?:initializer but )?incomplete type"
)
_UNKNOWN_SIZE = re.compile(
    r"^(?:storage size of|field|variable) '(\w+)' (?:isn't known|has (?:initializer but )?incomplete)"
)
_TYPE_DECORATION = re.compile(r"\b(?:const|volatile|class) |__\w+::|basic_(?=\w*(?:stream|string))|<.*")
_FORMAT_MACRO = re.compile(r"^expected '\)' before '((?:PRI|SCN)\w+)'")


class UnresolvedName(NamedTuple):
    text: str  # such as "strlen", "struct tm" or "std::vector"
    needs_size: bool = False  # an incomplete type or a function does not satisfy this use

    @property
    def identifier(self) -> str:
        return re.split("[ :]", self.text)[-1]

    @property
    def is_in_std(self) -> bool:
        return self.text.startswith("std::")


def parse_unresolved_name(context: FixContext, diagnostic: Diagnostic) -> UnresolvedName | None:
    message, file = diagnostic.message, context.parse_file(diagnostic.file)
    if not file.raw or not isinstance(file, CParsedFile):
        return None
    if match := next(filter(None, (re.search(pattern, message) for pattern in _UNDECLARED)), None):
        name = "::".join(filter(None, [match.groupdict().get("scope"), match["name"].removeprefix("::")]))
        function = file.find_function_on_line(diagnostic.line)
        if function and any(file.declares_variable(name, line) for line in range(function.line, diagnostic.line)):
            return None  # its declaration did not compile, which is another error
        return UnresolvedName(name, needs_size=_is_value(_find_node(file, diagnostic, name), name))
    if match := _INCOMPLETE.search(message):
        name = _TYPE_DECORATION.sub("", match[1] or match[2])
        name = name.removeprefix("struct ") if syntax.is_cpp(diagnostic.translation_unit) else name
        return UnresolvedName(name, needs_size=not name.startswith("std::") or "stream" in name)
    if (match := _UNKNOWN_SIZE.search(message)) and (node := _find_node(file, diagnostic, match[1])):
        declaration = find_ancestor(node, "declaration", "field_declaration")
        type_node = declaration.child_by_field_name("type") if declaration else None
        return UnresolvedName(" ".join(get_node_text(type_node).split()), needs_size=True) if type_node else None
    return UnresolvedName(match[1]) if (match := _FORMAT_MACRO.search(message)) else None


def is_deleted(context: FixContext, name: str) -> bool:
    """Return whether the commit removed a declaration of `name` without adding one elsewhere."""
    diffs = context.breaking_change.list_code_diffs(name)
    old_count = sum(_count_declarations(diff.old, diff.deleted_tokens, name) for diff in diffs)
    return old_count > sum(_count_declarations(diff.new, diff.inserted_tokens, name) for diff in diffs)


def _count_declarations(file: ParsedFile, changed_tokens: Tokens, name: str) -> int:
    """Count the symbols called `name`, and the local variables among `changed_tokens`."""
    lines = {token.line for token in changed_tokens if token.text == name and file.find_function_at(token.start)}
    local_count = sum(file.declares_variable(name, line) for line in lines)
    return local_count + sum(symbol.kind != "field" for symbol in file.list_symbols(name))


def _find_node(file: CParsedFile, diagnostic: Diagnostic, text: str) -> Node | None:
    index = find_token_index(file.raw, file.tokens, diagnostic, text)
    return None if index is None else find_node_at(file.root, file.tokens[index].start)


def _is_value(node: Node | None, name: str) -> bool:
    """Return whether `node` is used as a value. An undeclared variable `time` or `index` is not the libc function."""
    parent = node.parent if node and node.type == "identifier" else None
    is_callee = parent and parent.type in ("call_expression", "template_function", "function_declarator")
    return bool(parent) and not is_callee and name.islower() and name[-2:] != "_t"

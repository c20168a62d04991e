"""A C or C++ file, with its preprocessor conditions."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise, takewhile

from tree_sitter import Node

from compile_fix.analysis.nodes import walk_nodes
from compile_fix.analysis.parsed_file import Assertion, ParsedFile, StatementKind, Symbol
from compile_fix.analysis.tokens import Tokens, find_closing_bracket, get_token_texts, join_tokens
from compile_fix.languages.c import symbols, syntax
from compile_fix.languages.c.syntax import Directive, Include

MAX_LEADING_INCLUDES = 20
_EXPRESSION_PREFIX = r"(?:[=(!.+?\[|-]|->|\breturn|\bcase)"

_ASSERTION_PATTERN = re.compile(
    r"(\w*_)?[aA]ssert\w*|(\w+_)?(ASSERT|EXPECT|CHECK|REQUIRE|VERIFY)(_\w+)?|Q(COMPARE|VERIFY)"
    r"|TEST(_[FP]|_CASE\w*)?|SCENARIO|SECTION|BOOST_\w+_TEST_CASE|RUN_TEST|START_TEST"
)
# The node types of each capture, and the start of their joined tokens. Compiling a query for C++ would take longer.
_CAPTURES = {
    "catch_all": (("case_statement",), "default "),
    "handler": (("catch_clause",), ""),
    "disabled_code": (
        ("if_statement", "while_statement", "for_statement"),
        r"\w+ \( (0|false|! 1|! true) (\)|&&)|\w+ \( [^;{]*(&& (0|false)|\|\| (1|true)) \) |if \( (1|true) \|\|"
        r"|for \( [^;]*; (0|false) ;",
    ),
    "skipped_test": (
        ("call_expression", "function_declarator"),
        r"(GTEST_SKIP|Q?SKIP|TEST_IGNORE\w*) \(|TEST\w* \([^)]* DISABLED_",
    ),
}
_PURE_FUNCTION_PATTERN = re.compile(
    r"str(n?len|n?cmp|r?chr|str)|size|length|empty|c?begin|c?end|c_str|data|str|get|value|move|forward|ref|f?abs|min|max"
    r"|ato[ifl]|is(al(num|pha)|x?digit|space|blank|punct|print|cntrl|nan|inf|finite)|(is|to)(upper|lower)"
)
_STATEMENT_PATTERNS: dict[StatementKind, re.Pattern[str]] = {  # matched against the start of the joined tokens
    "import": re.compile(r"# include\b"),
    "directive": re.compile(r"#"),
    "discard": re.compile(r"\( void \) \w+ ;$"),
    "deallocation": re.compile(r"(if \( .* \) )?(delete|free) "),
    "declaration": re.compile(r"(?!(return|else|goto|throw|case) )\w+( (::|<.*>|\w+))*( [*&]+)* \w+"),
}

type Branch = tuple[Directive, ...]  # the directives of a conditional, from its `#if` to the start of one branch


class CParsedFile(ParsedFile):
    @cached_property
    def data(self) -> bytes:
        source = self.masked or self.raw
        data = bytearray(source)
        for start, end in _find_disabled_ranges(source):
            data[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
        return source if data == source else bytes(data)

    @cached_property
    def is_cpp(self) -> bool:
        return syntax.is_cpp(self.path, self.data)

    @cached_property
    def tokens(self) -> Tokens:
        return syntax.tokenize_source(self.data)

    @cached_property
    def code_tokens(self) -> Tokens:
        """The tokens outside directives."""
        boundaries = [offset for directive in self.directives for offset in (directive.start, directive.end)]
        return tuple(token for token in self.tokens if bisect_right(boundaries, token.start) % 2 == 0)

    @cached_property
    def root(self) -> Node:
        return syntax.parse_syntax_tree(self.data, cpp=self.is_cpp)

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        return symbols.parse_symbols(self.path, self.root, lambda: self.code_tokens)

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        return syntax.parse_directives(self.data)

    @cached_property
    def includes(self) -> list[Include]:
        return syntax.parse_includes(self.directives)

    @cached_property
    def import_lines(self) -> tuple[int, ...]:
        last = max((include.line for include in self.includes[:MAX_LEADING_INCLUDES]), default=0)
        return tuple(item.line for item in self.directives if item.line <= last + 1 and item.keyword != "define")

    def find_captures(self, name: str) -> tuple[Node, ...]:
        node_types, pattern = _CAPTURES.get(name, ((), ""))
        nodes = (node for node in self._capture_candidates if node.type in node_types)
        return tuple(node for node in nodes if re.match(pattern, syntax.join_node_tokens(node)))

    @cached_property
    def _capture_candidates(self) -> list[Node]:
        return list(walk_nodes(self.root, *(node_type for types, _ in _CAPTURES.values() for node_type in types)))

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        assertions, tokens = [], self.tokens
        for index, (token, next_token) in enumerate(pairwise(tokens)):
            if next_token.text == "(" and _ASSERTION_PATTERN.fullmatch(token.text):
                end = (find_closing_bracket(tokens, index + 1) or index) + 1
                assertions.append(Assertion(tokens[index:end], is_compile_time="static" in token.text.lower()))
            elif next_token.text == "error" and get_token_texts(self.lines[token.line][:2]) == ("#", "error"):
                assertions.append(Assertion((next_token,), is_compile_time=True))
        return tuple(assertions)

    def classify_statement(self, tokens: Tokens) -> StatementKind:
        text = join_tokens(tokens)
        return next((kind for kind, pattern in _STATEMENT_PATTERNS.items() if pattern.match(text)), "other")

    def declares_variable(self, name: str, line: int) -> bool:
        pattern = rf"\b(?!return|else|case)\w+ (> )?([*&] )*{re.escape(name)} [=;,)\[]"
        return bool(re.search(pattern, join_tokens(self.lines.get(line, ()))))

    def is_pure_function(self, name: str) -> bool:
        return bool(_PURE_FUNCTION_PATTERN.fullmatch(name))

    def may_declare(self, name: str) -> bool:
        """Return False if every line only uses `name`, which avoids parsing each file that calls `strlen`."""
        word = rf"(?<!\w){re.escape(name)}\b"
        is_callee = name[0].islower() and syntax.is_source(self.path)
        reference = re.compile(rf"{_EXPRESSION_PREFIX}\s*{word}" + rf"|^\s+{word} ?\((?=.*[;,]\s*$)" * is_callee)
        lines = (line for line in (self.masked or self.raw).decode("latin-1").split("\n") if name in line)
        return any(re.search(word, reference.sub(" ", line)) for line in lines)

    @cached_property
    def ignores_whitespace(self) -> bool:
        return not self.directives

    @cached_property
    def include_guard(self) -> Directive | None:
        """The `#ifndef NAME` that is followed by `#define NAME` and encloses all code."""
        opening, definition = next((pair for pair in pairwise(self.directives) if pair[1].depth), (None, None))
        if not (opening and definition and definition.keyword == "define"):
            return None
        end = list_branches(self.directives, opening)[-1]
        encloses_code = all(opening.start < token.start < end.start for token in self.code_tokens)
        tests_name = set(definition.argument.split()[:1]) <= set(re.findall(r"\w+", opening.argument))
        return opening if end == self.directives[-1] and encloses_code and tests_name else None

    def get_conditions(self, line: int) -> list[Branch]:
        """Return each conditional around `line` except the include guard, outermost first."""
        stack: list[Branch] = []
        for directive in takewhile(lambda directive: directive.line < line, self.directives):
            if directive.keyword.startswith("if"):
                stack.append((directive,))
            elif stack and directive.keyword.startswith("el"):
                stack[-1] += (directive,)
            elif stack and directive.keyword == "endif":
                stack.pop()
        return [branch for branch in stack if branch[0] != self.include_guard]

    def is_conditional(self, line: int) -> bool:
        return bool(self.get_conditions(line))

    def list_condition_names(self, line: int) -> list[str]:
        return [name for branch in self.get_conditions(line) for name in list_tested_macros(branch)]


def as_c_file(file: ParsedFile) -> CParsedFile:
    """An included file can have any suffix."""
    return file if isinstance(file, CParsedFile) else CParsedFile(file.path, file.raw, file.masked)


def list_tested_macros(directives: Iterable[Directive]) -> list[str]:
    conditions = " ".join(item.argument for item in directives if item.keyword.startswith(("if", "elif")))
    return re.findall(r"\b(?!defined\b)[A-Za-z_]\w*", conditions)


def list_branches(directives: Iterable[Directive], opening: Directive) -> list[Directive]:
    """Return the `#if` directive `opening`, followed by its `#elif`, `#else` and `#endif` directives."""
    branches = [opening]
    for directive in directives:
        if directive.line > opening.line and directive.depth == opening.depth and branches[-1].keyword != "endif":
            branches.append(directive)
    return branches


def _find_disabled_ranges(data: bytes) -> Iterator[tuple[int, int]]:
    directives = syntax.parse_directives(data)
    for opening in directives:
        condition = re.sub(r"[\s()]", "", opening.argument) if opening.keyword == "if" else ""
        is_false = re.fullmatch(r"(0|false|!1)(&&[^|]*)?|[^|]*&&(0|false)", condition)
        if is_false or re.fullmatch(r"(1|true|!0)(\|\|.*)?", condition):
            spans = [(first.end, second.start) for first, second in pairwise(list_branches(directives, opening))]
            yield from spans[:1] if is_false else spans[1:]

"""Parses makefiles and edits their targets."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.text_edit import TextEdit, insert_lines
from compile_fix.build_systems.statements import Statement, Word, filter_by_name
from compile_fix.records import Invocation
from compile_fix.source.tree import Tree

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")

LINE = re.compile(rb"(?:[^\\\r\n]|\\\r?\n|\\.?)+")
CODE = re.compile(rb"(?:[^#\\]|\\.)*", re.DOTALL)
ASSIGNMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?:override|export)\s+)*([\w.-]+)\s*(?:[:+?!]|::)?=[ \t]?")
RULE = re.compile(rb"((?:\$\([^)\n]*\)|[^:=\s$]|[ $])++)::?(?![=:])")
DIRECTIVE = re.compile(rb"\s*(ifn?eq|ifn?def|if|else|endif|define|endef|[-s]?include)\b(?!\s*[:+?]?=)")
WORD = re.compile(rb"(?:\$[({][^\s(){}]*[)}]|[^\s\\();]|\\[^\r\n])+")
VARIABLE = re.compile(r"\$[({]([\w.-]+)[)}]")
LIBRARY_VARIABLE = re.compile(r"LIBS?$|LIBRARIES|LDADD|L[DF]?FLAGS")


def parse_statements(file: str, data: bytes) -> Iterator[Statement]:
    """A recipe line has the name of its rule."""
    depth, rule = 0, ""
    for line in LINE.finditer(data):
        start, is_recipe = line.start(), bool(rule) and line[0].startswith(b"\t")
        code = CODE.match(line[0])
        text = (line[0] if is_recipe or not code else code[0]).rstrip(b" \t\r\n\\")
        if is_recipe:
            kind, name, skipped = "recipe", rule, 0
        elif match := DIRECTIVE.match(text):
            depth += match[1].startswith((b"if", b"define")) - match[1].startswith(b"end")
            kind, name, skipped = "directive", match[1].decode(), match.end()
        elif match := ASSIGNMENT.match(text):
            kind, name, skipped, rule = "assignment", match[1].decode(), match.end(), ""
        elif match := RULE.match(text):
            rule = os.fsdecode(match[1].strip())
            kind, name, skipped = "rule", rule, match.end()
        else:
            continue
        end = start + len(text)
        words = tuple(Word(os.fsdecode(word[0]), *word.span()) for word in WORD.finditer(data, start + skipped, end))
        variable = name if kind == "assignment" else ""
        yield Statement(file, data, kind, name, words, start, end, depth > 0, variable, continuation=b" \\")


def read_statements(tree: Tree, file: str, directory: str) -> list[Statement]:
    """Return the statements of a makefile that runs in `directory`, and of those that it includes."""
    files, statements = [file], list[Statement]()
    for path in files:
        statements += (own := list(parse_statements(path, tree.read_bytes(path))))
        for directive in filter_by_name(own, "include", "-include", "sinclude"):
            for name in directive.texts:
                sibling = posixpath.normpath(posixpath.join(directory, name))
                paths = [sibling] if tree.exists(sibling) else tree.find_by_path_suffix(re.sub(r".*[)}]/", "", name))
                files += [other for other in paths if len(paths) == 1 and other not in files]
    return statements


def expand_variables(statements: list[Statement], text: str, depth: int = 6) -> list[str]:
    """Return the words that `text` can expand to. Functions and substitutions are not expanded."""

    def expand_variable(variable: re.Match[str]) -> str:
        texts = [text for statement in statements if statement.variable == variable[1] for text in statement.texts]
        return " ".join(expand_variables(statements, " ".join(texts), depth - 1))

    return (VARIABLE.sub(expand_variable, text) if depth else text).split()


def extend_variable(statements: list[Statement], name: str, text: str, operator: str) -> list[TextEdit]:
    """Append `text` to the variable `name`. If it is not set, insert an assignment with `operator`."""
    unconditional = [item for item in statements if item.kind == "assignment" and not item.is_conditional]
    if last := next(reversed(filter_by_name(unconditional, name)), None):
        is_default = "?=" in last.source  # the environment's value would override an appended one
        return [last.insert_line_below(f"{name} += {text}") if is_default else last.append_word(text)]
    if flags := [statement for statement in unconditional if statement.name.endswith("FLAGS")] or unconditional[:1]:
        return [flags[-1].insert_line_below(f"{name} {operator} {text}")]
    return [insert_lines(first.file, first.data, 0, [f"{name} {operator} {text}".encode()]) for first in statements[:1]]


class MakeTarget:
    def __init__(self, context: FixContext, invocation: Invocation, file: str, directory: str) -> None:
        self._log, self._output = context.build.log, posixpath.relpath(invocation.output or ".", directory or ".")
        self.statements = read_statements(context.tree, file, directory)

    @cached_property
    def own_statements(self) -> list[Statement]:
        """The rules and recipes of the target, found by name, by output, or by the line in Make's error."""
        rules = [statement for statement in self.statements if statement.kind in ("rule", "recipe")]
        if exact := [rule for rule in rules if self._output in expand_variables(self.statements, rule.name)]:
            return exact
        writers = [rule for rule in rules if rule.kind == "recipe" and self._output in self._list_outputs(rule)]
        output_name = re.escape(posixpath.basename(self._output))
        failure = re.search(rf"\*\*\* \[(?:\S*/)?(\S+):(\d+): (?:\S*/)?{output_name}\]", self._log)
        if failure and not writers:
            rules = [rule for rule in rules if posixpath.basename(rule.file) == failure[1]]
            writers = [rule for rule in rules if rule.contains_line(int(failure[2]))]
        return filter_by_name(rules, *(rule.name for rule in writers))

    @cached_property
    def _recipe(self) -> Statement | None:
        """The line that runs the compiler. A built-in rule has none."""
        lines = [statement for statement in self.own_statements if statement.kind == "recipe"]
        return next((line for line in lines if self._list_outputs(line)), next(reversed(lines), None))

    def link_library(self, name: str) -> list[TextEdit]:
        option = f"-l{name}"
        if not self._recipe:
            return extend_variable(self.statements, "LDLIBS", option, "+=")
        last = _list_command_words(self._recipe)[-1]
        variable = VARIABLE.fullmatch(last.text)
        prerequisites = [text for rule in self.own_statements if rule.kind == "rule" for text in rule.texts]
        if variable and LIBRARY_VARIABLE.search(variable[1]) and variable[0] not in prerequisites:
            return extend_variable(self.statements, variable[1], option, "+=")
        return [self._recipe.insert_word(last, option)]

    def _list_outputs(self, recipe: Statement) -> list[str]:
        words = expand_variables(self.statements, " ".join(recipe.texts))
        return [output for option, output in pairwise(words) if option == "-o"]


def _list_command_words(recipe: Statement) -> list[Word]:
    """Return the words of `recipe` up to the end of the compiler's command."""
    first = next((index for index, text in enumerate(recipe.texts) if text.startswith("-o")), 0)
    ends = (index for index, text in enumerate(recipe.texts) if index > first and text.startswith(("&&", "|", "#")))
    return list(recipe.words[: next(ends, None)])

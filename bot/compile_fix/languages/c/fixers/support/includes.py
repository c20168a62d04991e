"""Resolves and formats the operands of #include directives."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from compile_fix.analysis.fix_context import FixContext
from compile_fix.languages.c import syntax
from compile_fix.languages.c.parsed_file import as_c_file, list_tested_macros
from compile_fix.records import Invocation
from compile_fix.source.tree import Tree


def resolve_include(tree: Tree, file: str, name: str) -> list[str]:
    """Return the paths that an include of `name` in `file` can mean, for any include directories."""
    sibling = posixpath.normpath(posixpath.join(posixpath.dirname(file), name))
    return [sibling] if tree.exists(sibling) else tree.find_by_path_suffix(re.sub(r"^(\.\.?/)+", "", name))


def get_transitive_includes(context: FixContext, file: str) -> list[str]:
    """Return `file`, then the project files that it includes in any branch, in breadth-first order."""
    paths = [file]
    for current in paths:
        for include in as_c_file(context.parse_file(current)).includes:
            paths += [path for path in resolve_include(context.tree, current, include.name) if path not in paths]
    return paths


def list_defined_macros(context: FixContext, headers: Iterable[str]) -> set[str]:
    """Return the macros that `headers` and their includes define, except include guards."""
    paths = {path for header in headers for path in get_transitive_includes(context, header)}
    files = [as_c_file(context.parse_file(path)) for path in paths]
    guards = list_tested_macros(file.include_guard for file in files if file.include_guard)
    return {symbol.name for file in files for symbol in file.symbols if symbol.kind == "macro"}.difference(guards)


def count_include_operands(tree: Tree, header: str) -> Counter[str]:
    """Count the operands with which the project includes `header`."""
    matches = tree.search_lines(posixpath.basename(header), fixed=True, globs=syntax.GLOBS)
    return Counter(
        include.operand
        for match in matches
        for include in syntax.parse_includes(syntax.parse_directives(match.text.encode()))
        if include.name == header or header in resolve_include(tree, match.file, include.name)
    )


def format_include_path(context: FixContext, invocation: Invocation, file: str, header: str) -> str | None:
    """Return an operand that resolves to `header` in `file`. Prefer one that other files use."""
    names = re.findall(r"\0-(?:I|iquote|isystem|idirafter)\0?([^\0]+)", "\0".join(invocation.argv))
    directories = [posixpath.relpath(posixpath.join(invocation.directory, n), context.workspace.root) for n in names]

    def resolves_to_header(operand: str) -> bool:
        searched = directories if operand[0] == "<" else [posixpath.dirname(file), *directories]
        paths = (posixpath.normpath(posixpath.join(directory, operand[1:-1])) for directory in searched)
        return next(filter(context.tree.exists, paths), None) == header

    existing = [operand for operand, _ in count_include_operands(context.tree, header).most_common()]
    relative = (posixpath.relpath(header, directory or ".") for directory in [posixpath.dirname(file), *directories])
    generated = [f'"{name}"' for name in sorted(relative, key=len) if not name.startswith("../")]
    return next(filter(resolves_to_header, existing + generated), None)

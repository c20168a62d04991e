"""Adds the header that declares a name, or the feature macro that exposes it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from compile_fix.analysis.file_types import is_auxiliary_path
from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import compiler, includes, preamble, system_headers
from compile_fix.languages.c.fixers.support.header_probes import HeaderByName
from compile_fix.languages.c.fixers.support.system_headers import C_HEADERS, CPP_HEADER_BY_C_HEADER, SystemHeaders
from compile_fix.languages.c.fixers.support.unresolved_names import (
    MAX_NAMES,
    UnresolvedName,
    is_deleted,
    parse_unresolved_name,
)
from compile_fix.languages.c.parsed_file import CParsedFile, as_c_file, list_tested_macros
from compile_fix.records import BreakCause, Diagnostic, Invocation

NAME = "missing_includes"

MAX_LIBRARY_LOOKUPS = 3
_OVERLOADED_FUNCTION = re.compile("abs|isnan|isinf|isfinite|isnormal|signbit|fpclassify")
_HEADER_NOTE = re.compile(r"^'std::.* is defined in header '<(\w+)>'")
# These declare names that a project's own missing code can also have, such as `warn`, `LOG_INFO`, `ECHO` and `MAX`.
_RARE_HEADER = re.compile(r"(?:err|syslog|termios|search|sysexits|libintl|libgen|langinfo|sys/param|malloc|glob)\.h")
_MISMATCH_WARNINGS = ("float-conversion", "absolute-value", "int-conversion", "incompatible-pointer-types")

type ErrorsByName = dict[UnresolvedName, list[Diagnostic]]


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    errors_by_file: dict[str, ErrorsByName] = defaultdict(lambda: defaultdict(list))
    for error in context.diagnostics:
        if name := parse_unresolved_name(context, error):
            errors_by_file[error.file][name].append(error)
    included_paths = {file: includes.get_transitive_includes(context, file) for file in errors_by_file}
    resolved: set[tuple[str, UnresolvedName]] = set()
    for file in sorted(errors_by_file, key=lambda file: len(included_paths[file])):  # headers before their users
        errors = errors_by_file[file]
        for name in [name for name in errors if any((path, name) in resolved for path in included_paths[file])]:
            yield Fix((), BreakCause.MISSING_INCLUDE, "", tuple(errors.pop(name)), is_proven=False)  # next round
        invocation = context.find_invocation(next(iter(errors.values()))[0]) if errors else None
        if invocation and (fix := IncludeFinder(context, invocation, file, errors).create_fix()):
            resolved |= {(file, name) for name in errors if errors[name][0] in fix.resolved_diagnostics}
            yield fix


@dataclass
class IncludeFinder:
    """Finds the headers for the unresolved names in the file at `path`."""

    context: FixContext
    invocation: Invocation
    path: str
    errors_by_name: ErrorsByName

    @property
    def _file(self) -> CParsedFile:
        return as_c_file(self.context.parse_file(self.path))

    def create_fix(self) -> Fix | None:
        tree, change = self.context.tree, self.context.breaking_change
        # If the commit replaced a name elsewhere, its remaining uses are probably stale.
        names = list(self.errors_by_name)[:MAX_NAMES]
        names = [n for n in names if n.is_in_std or not any(change.get_identifier_replacements(n.identifier))]
        symbols_by_name = {name: symbols for name in names if (symbols := self._list_project_symbols(name))}
        operand_by_name, feature = self._find_project_headers(symbols_by_name), ""
        if not operand_by_name:  # a project header may also resolve the other names, which the next round shows
            # If the commit deleted the project's own `log` or `index`, the system's is not a replacement.
            names = [name for name in names if name.is_in_std or not is_deleted(self.context, name.identifier)]
            feature, headers = self._find_system_headers([name for name in names if name not in symbols_by_name])
            operand_by_name = {name: f"<{self._format_header(header, headers)}>" for name, header in headers.items()}
        errors = tuple(error for name in operand_by_name for error in self.errors_by_name[name])
        line = min((error.line for error in errors), default=0)
        present = self._list_included_operands(line)
        operands = sorted(set(operand_by_name.values()) - present)
        conditions = {operand: system_headers.get_platform_condition(tree, operand, present) for operand in operands}
        edits = preamble.define_feature(self._file, feature) if feature else []
        if not (edits := edits + preamble.add_includes(self._file, conditions, line)):
            return None
        omissions = [f"including {format_name_list(operands)}"] if operands else []
        omissions += [f"defining `{feature.split()[0]}`"] if feature else []
        name_list = format_name_list(name.text for name in operand_by_name)
        explanation = f"`{self.path}` uses {name_list} without {' or '.join(omissions)}."
        is_proven = not self._has_hazard(operand_by_name) and self._has_matching_types(operands, errors)
        return Fix(tuple(edits), BreakCause.MISSING_INCLUDE, explanation, errors, is_proven=is_proven)

    def _has_hazard(self, operand_by_name: HeaderByName) -> bool:
        """Return whether a header may declare another symbol than the intended one, or change a condition."""
        context, tree = self.context, self.context.tree
        operands = set(operand_by_name.values())
        headers = {path for operand in operands for path in includes.resolve_include(tree, self.path, operand[1:-1])}
        if new_macros := set(list_tested_macros(self._file.directives) if headers else ()):
            visible = includes.get_transitive_includes(context, self.path)[1:]
            new_macros &= includes.list_defined_macros(context, headers)
            new_macros -= includes.list_defined_macros(context, visible)
        is_changed = self.path in context.breaking_change.file_diffs
        rare_operands = [operand for operand in operands if is_changed and _RARE_HEADER.fullmatch(operand[1:-1])]
        return (
            any(not tree.search_lines(operand, fixed=True, globs=syntax.GLOBS) for operand in rare_operands)
            or (any(map(is_auxiliary_path, headers)) and not is_auxiliary_path(self.path))
            or bool(new_macros)
            or any(is_deleted(context, name.identifier) for name in operand_by_name if headers)
        )

    def _has_matching_types(self, operands: list[str], errors: tuple[Diagnostic, ...]) -> bool:
        """Return False if the headers cause a conversion at one of `errors` in a changed file, or for `abs`."""
        is_changed = self.path in self.context.breaking_change.file_diffs
        names = [name.identifier for name in self.errors_by_name if not name.is_in_std]
        if not any(is_changed or name.endswith("abs") for name in names):
            return True
        options = ["-Wno-error", "-iquote", posixpath.dirname(f"{self.context.workspace.root}/{self.path}")]
        options += [f"-W{warning}" for warning in _MISMATCH_WARNINGS]
        options += [option for operand in operands for option in ("-include", operand[1:-1])]
        output = compiler.check_syntax(self.context, self.invocation, options).output
        warnings = "|".join(_MISMATCH_WARNINGS)
        lines = re.findall(rf"{re.escape(posixpath.basename(self.path))}:(\d+):.*\[-W.*(?:{warnings})", output)
        return not any(str(error.line) in lines for error in errors)

    def _list_included_operands(self, line: int) -> set[str]:
        """Return the operands of the unconditional includes above `line`."""
        file = self._file
        return {item.operand for item in file.includes if item.line < line and not file.is_conditional(item.line)}

    def _list_project_symbols(self, name: UnresolvedName) -> list[Symbol]:
        """Return the project's declarations of `name`, unless they only repeat or emulate the system's."""
        if name.is_in_std:
            return []
        symbols = [symbol for symbol in self.context.symbols.find_symbols(name.text) if self._is_visible(name, symbol)]
        if not symbols or any(symbol.is_definition and self._is_unconditional(symbol) for symbol in symbols):
            return symbols
        return [] if self._system_headers.find_standard_headers([name]) else symbols

    def _is_visible(self, name: UnresolvedName, symbol: Symbol) -> bool:
        if syntax.is_source(symbol.file) and symbol.file != self.path:
            return symbol.kind in ("function", "variable") and not symbol.is_static and not symbol.scope
        if symbol.scope and "::" not in name.text and self._system_headers.language == "c++":
            return symbol.kind != "field" and self._file.contains_word(symbol.owner)
        return symbol.kind != "field"

    def _is_unconditional(self, symbol: Symbol) -> bool:
        """Return False for a fallback definition that a condition or the build omits on this system."""
        if self.context.parse_file(symbol.file).is_conditional(symbol.line):
            return False
        if syntax.is_source(symbol.file):
            return symbol.file in self.context.compiled_paths
        header = posixpath.basename(symbol.file).replace(".in.", ".")
        matches = self.context.tree.search_word(header, syntax.GLOBS)
        uses = [match for match in matches if "include" in match.text]
        is_optional = uses and all(self.context.parse_file(use.file).is_conditional(use.line) for use in uses)
        return not is_optional and (header not in C_HEADERS or any('"' in use.text for use in uses))

    def _find_project_headers(self, symbols_by_name: dict[UnresolvedName, list[Symbol]]) -> HeaderByName:
        """Return include operands for as few headers as possible: one that includes another replaces it."""
        headers = {name: path for name, symbols in symbols_by_name.items() if (path := self._select_header(symbols))}
        contents = {path: includes.get_transitive_includes(self.context, path) for path in headers.values()}
        largest_first = sorted(contents, key=lambda path: -len(contents[path]))
        outer = {name: next(item for item in largest_first if path in contents[item]) for name, path in headers.items()}
        format_path = partial(includes.format_include_path, self.context, self.invocation, self.path)
        return {name: operand for name, header in outer.items() if (operand := format_path(header))}

    def _select_header(self, symbols: list[Symbol]) -> str | None:
        """Return the one header with a declaration. Of several, prefer the one that the definition includes."""
        tree = self.context.tree
        headers = {s.file for s in symbols if syntax.is_header(s.file) and (s.is_definition or s.kind != "type")}
        if len(headers) > 1 and self.path not in headers:
            units = {symbol.file for symbol in symbols if symbol.is_definition} & self.context.compiled_paths
            headers &= {path for unit in units for path in includes.get_transitive_includes(self.context, unit)}
        if len(headers) != 1 or self.path in includes.get_transitive_includes(self.context, header := headers.pop()):
            return None
        operands = self._list_included_operands(len(self._file.raw))
        is_included = any(includes.resolve_include(tree, self.path, operand[1:-1]) == [header] for operand in operands)
        return None if is_included else header

    @cached_property
    def _system_headers(self) -> SystemHeaders:
        unit = next(filter(syntax.is_source, (self.path, *self.invocation.inputs)), self.path)
        language = "c++" if syntax.is_cpp(unit) or "++" in posixpath.basename(self.invocation.argv[0]) else "c"
        return SystemHeaders(self.context, self.invocation, as_c_file(self.context.parse_file(unit)), language)

    def _find_system_headers(self, names: list[UnresolvedName]) -> tuple[str, HeaderByName]:
        """Return the feature macro that must be defined, if any, and the header of each name that has one."""
        system, names = self._system_headers, [name for name in names if re.fullmatch(r"[\w :]+", name.text)]
        notes = ((name, note.message) for name in names for note in self.errors_by_name[name][0].notes)
        headers = {name: match[1] for name, message in notes if (match := _HEADER_NOTE.search(message))}
        headers |= system.find_standard_headers([name for name in names if name not in headers])
        feature, hidden = system.find_feature_macro([n for n in names if n not in headers and system.language == "c"])
        if hidden and syntax.is_source(self.path):
            return feature, headers | hidden
        if not headers:  # otherwise the other errors may be follow-up errors, which the next round shows
            unqualified = [name for name in names[:MAX_LIBRARY_LOOKUPS] if "::" not in name.text]
            headers = {name: header for name in unqualified if (header := system.find_library_header(name))}
        return "", headers

    def _format_header(self, header: str, headers: HeaderByName) -> str:
        """Use <cstring> for <string.h> in C++, unless the file's other includes use the C names."""
        included = {include.name for include in self._file.includes}
        uses_c_names = included & CPP_HEADER_BY_C_HEADER.keys() and included.isdisjoint(CPP_HEADER_BY_C_HEADER.values())
        # Only the C name guarantees all overloads of these functions without `std::`.
        is_overloaded = any(_OVERLOADED_FUNCTION.fullmatch(name.text) for name in headers if headers[name] == header)
        uses_cpp_name = self._file.is_cpp and not (uses_c_names or is_overloaded)
        return CPP_HEADER_BY_C_HEADER.get(header, header) if uses_cpp_name else header

"""Compiles a file that includes headers in sequence and uses some names after each."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple
from weakref import WeakKeyDictionary

from compile_fix.analysis.fix_context import BuildWorkspace, FixContext
from compile_fix.languages.c.fixers.support.compiler import get_compiler_command, run_probe
from compile_fix.languages.c.fixers.support.unresolved_names import UnresolvedName
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.records import Invocation

MAX_UNFILTERED_NAMES = 4  # each failed use costs the compiler a search for similar names
_QUIET = "-fsyntax-only -fno-builtin -w -Wno-fatal-errors -fdiagnostics-color=never"
_NO_LIMIT = 'case "$("$1" --version)" in *clang*) no_limit=-ferror-limit=0;; *) no_limit=-fmax-errors=0;; esac'
# Prints its input once for each header. The expanded text would exceed the limit on the length of a script.
_AWK_REPEAT = """{ block = block $0 "\\n" } END { count = split(list, headers); for (n = 0; n < count; n++) {
    text = block; gsub(/@HEADER@/, headers[n + 1], text); gsub(/@N@/, n, text); printf "%s", text } }"""

type HeaderByName = dict[UnresolvedName, str]


class HeaderProbe(NamedTuple):
    prelude: str
    headers: tuple[str, ...]

    def merge_headers(self) -> HeaderProbe:
        """Return a probe that uses each name only once, after all headers."""
        lines = (f"#if __has_include(<{header}>)\n#include <{header}>\n#endif" for header in self.headers[:-1])
        return HeaderProbe("\n".join([self.prelude, *lines]), self.headers[-1:])


# Many files of a project lack the same names, in several rounds.
_cache: WeakKeyDictionary[BuildWorkspace, dict[object, dict[UnresolvedName, str | None]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class HeaderProber:
    context: FixContext
    invocation: Invocation
    unit: CParsedFile  # the translation unit, whose feature macros apply
    language: str  # "c" or "c++"

    def find_headers(self, names: Sequence[UnresolvedName], probes: Sequence[HeaderProbe]) -> list[HeaderByName]:
        """Return, for each probe, the first header after which each name compiles."""
        cache = _cache.setdefault(self.context.workspace, {})
        command = (*get_compiler_command(self.invocation), self.language)
        results = [cache.setdefault((command, probe), {}) for probe in probes]
        uncached = [name for name in names if any(name not in result for result in results)]
        if len(uncached) > MAX_UNFILTERED_NAMES and any(len(probe.headers) > 1 for probe in probes):
            declared = set().union(*self.find_headers(uncached, [probe.merge_headers() for probe in probes]))
            for result in results:
                result.update(dict.fromkeys(set(uncached) - declared))
            uncached = [name for name in uncached if name in declared]
        if uncached:
            commands = (self._format_command(number, probe, uncached) for number, probe in enumerate(probes))
            failed = set(run_probe(self.context, self.invocation, "\n".join([_NO_LIMIT, *commands])).output.split())
            for (number, probe), (index, name) in product(enumerate(probes), enumerate(uncached)):
                headers = (text for n, text in enumerate(probe.headers) if f"probe_{number}_{n}_{index}" not in failed)
                results[number][name] = next(headers, None) if f"probe_{number}" in failed else None
        return [{name: header for name in names if (header := result[name])} for result in results]

    def _format_command(self, number: int, probe: HeaderProbe, names: Sequence[UnresolvedName]) -> str:
        """The command prints the label of each failed use, and the probe's label if the compiler reached the end."""
        uses = (self._format_use(name, f"probe_{number}_@N@_{index}") for index, name in enumerate(names))
        block = "\n".join(["#if __has_include(<@HEADER@>)\n#include <@HEADER@>\n#endif", *uses])
        return f"""{{
            printf '%s\\n' {shlex.quote(probe.prelude)}
            printf '%s\\n' {shlex.quote(block)} | awk -v list={shlex.quote(" ".join(probe.headers))} '{_AWK_REPEAT}'
            printf '#line 1 "probe_{number}"\\n#error\\n'
        }} | "$@" -x {self.language} {_QUIET} $no_limit - 2>&1 | grep -Eo '^probe[0-9_]+:[0-9]' | cut -d: -f1 | uniq"""

    def _format_use(self, name: UnresolvedName, label: str) -> str:
        """Return code that compiles only if `name` is declared. Its errors have `label` as their file name."""
        if name.needs_size:
            use = f"void {label}(void) {{ (void) sizeof(__typeof__({name.text})[1]); }}"
        elif self.language == "c++":
            use = f"namespace {label} {{ using ::{name.text}; }}"
        else:
            use = f"void {label}(void) {{ __typeof__({name.text}) *pointer; }}"
        return f'#ifndef {name.identifier}\n#line 1 "{label}"\n{use}\n#line 1 "headers"\n#endif'

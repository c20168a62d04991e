"""Edits targets in Makefile.am, and in a committed Makefile.in that the build does not regenerate."""

import posixpath
import re

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.make import targets as make
from compile_fix.build_systems.statements import filter_by_name
from compile_fix.records import Invocation

_AUTOMAKE_COMMAND = re.compile(r"\b(?:autoreconf|automake|autogen|bootstrap|buildconf)")


def runs_automake(context: FixContext) -> bool:
    return any(_AUTOMAKE_COMMAND.search(step.script) for step in context.workspace.recipe.steps)


class AutomakeTarget:
    def __init__(self, context: FixContext, invocation: Invocation, file: str) -> None:
        template = file.removesuffix(".am") + ".in"
        files = [file, template] if context.tree.exists(template) and not runs_automake(context) else [file]
        self._makefiles = [make.read_statements(context.tree, path, posixpath.dirname(file)) for path in files]
        self.statements = [statement for makefile in self._makefiles for statement in makefile]
        # Libtool writes `program` and `libname.la` to `.libs`. A variable's prefix can include a subdirectory.
        output = re.sub(r"(?<=\.libs/)(.*)\.(?:a|so[.\d]*)$", r"\1.la", invocation.output)
        parts = output.replace(".libs/", "").split("/")
        names = [re.sub(r"[^\w@]", "_", "/".join(parts[index:])) for index in range(len(parts))]
        self._name = name = next((n for n in names if filter_by_name(self.statements, f"{n}_SOURCES")), names[-1])
        self.own_statements = filter_by_name(self.statements, f"am_{name}_OBJECTS", f"{name}_SOURCES")

    def link_library(self, name: str) -> list[TextEdit]:
        text, is_library = f"-l{name}", self._name.endswith("_la")
        variable = f"{self._name}_{'LIBADD' if is_library else 'LDADD'}"
        source, *template = self._makefiles
        sources, existing = filter_by_name(source, f"{self._name}_SOURCES"), filter_by_name(source, variable)
        inherited = "$(LDADD) " if filter_by_name(source, "LDADD") and not (is_library or existing) else ""
        if sources and not existing:
            edits = [sources[0].insert_line_below(f"{variable} = {inherited}{text}")]
        else:
            edits = [item.append_word(text) for item in existing if item.is_conditional and "+=" not in item.source]
            edits = edits or make.extend_variable(source, variable, inherited + text, "=")
        return edits + [edit for makefile in template for edit in make.extend_variable(makefile, variable, text, "=")]

"""Finds and writes Python imports."""

import re
import sys
from importlib import import_module
from pathlib import PurePosixPath

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.analysis.tokens import join_tokens

# Modules whose members are usually imported by name. `typing` has aliases of earlier members, so the first is chosen.
_MEMBER_MODULES = "collections.abc collections contextlib dataclasses datetime enum functools pathlib typing"


class PythonImports(ImportResolver):
    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        """The name starts at the outermost directory with an `__init__.py`, or else at the file."""
        path = PurePosixPath(file.path)
        packages = [parent for parent in path.parents[:-1] if context.tree.exists(f"{parent}/__init__.py")]
        root = packages[-1].parent if packages else path.parent
        return ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        return not symbol.scope and not symbol.name.startswith("_")

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        statement = f"from {target.module} import {target.name}" if target.name else f"import {target.module}"
        return statement + (target.alias and f" as {target.alias}")

    def create_import_edit(self, context: FixContext, file: ParsedFile, target: ImportTarget) -> TextEdit:
        """Extend an unindented one-line import of the module, in sorted order."""
        for item in file.imports if target.name and not target.alias else ():
            match = re.fullmatch(rb"from \S+ import (\w+(?:, \w+)*)", file.raw[item.start : item.end])
            if match and item.module == target.module and file.raw[item.start - 1 : item.start] not in (b" ", b"\t"):
                names = sorted([*match[1].split(b", "), target.name.encode()])
                return TextEdit(file.path, item.start + match.start(1), item.end, b", ".join(names))
        return super().create_import_edit(context, file, target)

    def list_library_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        """Decline a name that is used as a value, since a forgotten variable can be called `date` or `token`."""
        uses = re.findall(rf"(?<![^ ])(\S+) {re.escape(name)} (?=(\S+) (\S+))", f"; {join_tokens(file.tokens)} ; ;")
        attributes = [attribute for _, operator, attribute in uses if operator == "."]
        module = next((path for path in _MEMBER_MODULES.split() if name in import_module(path).__all__), "")
        is_member = module and all(hasattr(getattr(import_module(module), name), attribute) for attribute in attributes)
        if name in sys.stdlib_module_names and len(attributes) == len(uses) and not is_member:
            return {ImportTarget(name)}
        is_value = any(before not in (":", "->", "@") and after not in ("(", ".") for before, after, _ in uses)
        return {ImportTarget(module, name)} if is_member and (name[0].isupper() or not is_value) else set()

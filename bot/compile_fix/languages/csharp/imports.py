"""Finds and writes C# `using` directives."""

import re

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit, insert_lines
from compile_fix.analysis.tokens import join_tokens

# The reference assemblies have XML documentation, with an element for each public type and member.
_SEARCH_SCRIPT = """
root=$(dirname "$(dotnet --list-sdks | sed -n '$s/.*\\[\\(.*\\)\\]/\\1/p')")
grep -rhoE --include 'System*.xml' '<member name="(T:System[.A-Za-z]*|M:System.Linq.Enumerable)[.]%s["`(]' "$root/packs"
"""


class CSharpImports(ImportResolver):
    has_extension_functions = True

    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        return next((symbol.scope.replace("::", ".") for symbol in file.symbols if symbol.kind == "type"), "")

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        scopes = [other.scope for other in file.symbols if other.kind == "type"]
        function_text = join_tokens(file.get_symbol_tokens(symbol)) if symbol.kind == "function" else ""
        is_extension = "( this " in function_text.partition(")")[0]
        return is_extension or (symbol.kind == "type" and symbol.scope == scopes[0] != "")

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        return f"using {target.module};"

    def list_library_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        output = context.workspace.run_script(_SEARCH_SCRIPT % name).output if name.isalnum() else ""
        namespaces = re.findall(rf"[TM]:([\w.]+?)(?:\.Enumerable)?\.{name}\b", output)
        return {ImportTarget(namespace, name) for namespace in namespaces}

    def create_import_edit(self, context: FixContext, file: ParsedFile, target: ImportTarget) -> TextEdit:
        """The first directive goes above the namespace, unlike the first import in a package."""
        if file.imports:
            return super().create_import_edit(context, file, target)
        offset = file.raw.rfind(b"\n", 0, file.tokens[0].start) + 1
        return insert_lines(file.path, file.raw, offset, [self.format_import(file, target).encode(), b""])

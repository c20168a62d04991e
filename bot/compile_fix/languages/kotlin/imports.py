"""Finds and writes Kotlin imports."""

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportTarget
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.languages.java.imports import JavaImports

# The common names that need an import. They are listed, because the library's location depends on the build tool.
_STANDARD_NAMES = {
    "kotlin.math": "PI abs absoluteValue atan2 ceil cos exp floor hypot ln log10 log2 max min pow round roundToInt "
    "roundToLong sign sin sqrt tan truncate",
    "kotlin.random": "Random",
    "kotlin.reflect": "KClass KFunction KProperty KType",
    "kotlin.time": "Clock Duration DurationUnit Instant TimeSource measureTime",
}


class KotlinImports(JavaImports):
    has_extension_functions = True

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        return file.get_symbol_tokens(symbol)[0].text != "private" and self.is_top_level(file, symbol)

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        return f"import {target.module}.{target.name}" + (target.alias and f" as {target.alias}")

    def list_library_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        targets = {ImportTarget(package, name) for package, names in _STANDARD_NAMES.items() if name in names.split()}
        return targets | super().list_library_targets(context, file, name)

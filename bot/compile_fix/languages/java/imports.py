"""Finds and writes Java imports."""

import re

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget
from compile_fix.analysis.parsed_file import ParsedFile, Symbol

_LIST_CLASSES_SCRIPT = """
home=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
"$home/bin/jimage" list --include 'regex:/java.base/java/.*/%s[.]class' "$home/lib/modules"
"""


class JavaImports(ImportResolver):
    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        return _get_package_name(file)

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        return symbol.kind == "type" and self.is_top_level(file, symbol)

    def is_top_level(self, file: ParsedFile, symbol: Symbol) -> bool:
        return symbol.scope == _get_package_name(file).replace(".", "::") != ""

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        is_member = target.module.rpartition(".")[2][:1].isupper() and not target.name.istitle()
        return f"import {'static ' * is_member}{target.module}.{target.name};"

    def list_library_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        """Search only `java.base`: other modules have rivals for common names, such as `java.awt.List`."""
        if not re.fullmatch(r"[A-Z]\w*", name):
            return set()
        output = context.workspace.run_script(_LIST_CLASSES_SCRIPT % name).output
        packages = re.findall(rf"\b(java/[\w/]+)/{name}\.class", output)
        return {ImportTarget(package.replace("/", "."), name) for package in packages}


def _get_package_name(file: ParsedFile) -> str:
    return "".join((node.text or b"").decode() for node in file.find_captures("package")[:1])

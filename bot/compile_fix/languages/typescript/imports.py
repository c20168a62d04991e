"""Finds and writes TypeScript imports."""

import posixpath
import re

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget, insert_import
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit, insert_text
from compile_fix.analysis.tokens import get_token_texts

_SUFFIX = re.compile(r"(?:\.d)?\.([mc]?)[jt]sx?$")


class TypeScriptImports(ImportResolver):
    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        """Use the suffix that the relative imports of `importer`, or else of the project, have."""
        path = posixpath.relpath(file.path, posixpath.dirname(importer.path) or ".")
        path = path if path.startswith("../") else f"./{path}"
        modules = [item.module for item in importer.imports if item.module.startswith(".")] or [
            match.text.rstrip(";\"'\r")
            for match in context.tree.search_lines(r"""from ["']\.""", globs=("*.ts", "*.tsx"))[:1]
        ]
        if any(re.search(r"\.[mc]?tsx?$", module) for module in modules):
            return path
        if not modules or any(map(_SUFFIX.search, modules)):
            return _SUFFIX.sub(r".\1js", path)
        return _SUFFIX.sub("", path).removesuffix("/index")

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        texts = get_token_texts(file.lines[symbol.line])
        return not symbol.scope and texts[0] == "export" and texts[1] != "default"

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        statement = file.raw[file.imports[0].start : file.imports[0].end].decode("latin-1") if file.imports else '";'
        quote, terminator = "'" if "'" in statement else '"', ";" * statement.endswith(";")
        if target.name in ("", "default"):
            clause = target.alias if target.name else f"* as {target.alias}"
        else:
            clause = f"{{ {target.name}{target.alias and f' as {target.alias}'} }}"
        return f"import {clause} from {quote}{target.module}{quote}{terminator}"

    def create_import_edit(self, context: FixContext, file: ParsedFile, target: ImportTarget) -> TextEdit:
        """Extend an existing import of the module. Some configurations require `type` before a type."""
        symbols = self.list_exported_symbols(context, file, target.name)
        keywords = {context.parse_file(symbol.file).lines[symbol.line][1].text for symbol in symbols}
        is_type = bool(keywords) and keywords <= {"type", "interface"}
        for item in file.imports if symbols else ():
            tokens = file.get_tokens_between(item.start, item.end)
            texts = get_token_texts(tokens)
            if item.module == target.module and "}" in texts and (is_type or texts[1] != "type"):
                last = tokens[texts.index("}") - 1]
                specifier = "type " * (is_type and texts[1] != "type") + target.name
                return insert_text(file.path, last.end, f" {specifier}," if last.text in ",{" else f", {specifier}")
        statement = self.format_import(file, target)
        return insert_import(file, statement.replace("import", "import type", 1) if is_type else statement)

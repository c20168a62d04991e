"""Finds Rust module paths. Missing imports come from the compiler, through `suggestion_fixer`."""

import re
from collections.abc import Collection, Iterator

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget
from compile_fix.analysis.parsed_file import ParsedFile


class RustImports(ImportResolver):
    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        """The path starts with the crate's name in other crates, which include the package's tests and programs."""
        root, _, path = file.path.rpartition("src/")
        match = re.search(rb'(?m)^name *= *"([\w-]+)"', context.parse_file(f"{root}Cargo.toml").raw)
        crate = match[1].decode().replace("-", "_") if match else "crate"
        is_inside = importer.path.startswith(f"{root}src/") and f"use {crate}::".encode() not in importer.raw
        return "::".join(["crate" if is_inside else crate, *path.removesuffix(".rs").removesuffix("/mod").split("/")])

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        return f"use {target.module}::{target.name};"

    def list_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        return set()

    def find_module_references(self, file: ParsedFile, module: str, names: Collection[str]) -> Iterator[int]:
        """Any expression or type can contain a module's path."""
        starts = {token.start for token in file.tokens}
        matches = re.finditer(rb"(?<!::)%s\b" % re.escape(module.encode()), file.raw)
        return (match.start() for match in matches if match.start() in starts)

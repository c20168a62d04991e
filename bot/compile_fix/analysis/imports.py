"""The interface through which shared fixers find and write the imports of a language."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from compile_fix.analysis.file_types import is_test_file
from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.identifiers import count_common_prefix
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.text_edit import TextEdit, get_line_range, get_line_text, insert_lines

MAX_EXAMPLE_FILES = 50  # the files that are searched for an existing import of one name


class ImportTarget(NamedTuple):
    """The fields have the same meaning as those of `Import`."""

    module: str
    name: str = ""
    alias: str = ""


class ImportResolver(Protocol):
    """An implementation subclasses this protocol to inherit the defaults."""

    has_extension_functions: bool = False  # whether an import can add a member to a type

    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        """Return the name by which `importer` imports `file`, which need not exist any longer."""

    def is_exported(self, file: ParsedFile, symbol: Symbol) -> bool:
        """Return whether another module can import `symbol` by its name."""
        return False

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        """Return an import statement in the style of `file`."""

    def list_library_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        """Return the imports from the standard library that bind `name`."""
        return set()

    def list_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        """Return the imports that bind `name`: those that the project exports or uses, or else a library's."""
        targets = {
            ImportTarget(self.get_module_name(context, file, context.parse_file(symbol.file)), name)
            for symbol in self.list_exported_symbols(context, file, name)
        }
        targets.update(find_existing_imports(context, file, name))
        return targets or self.list_library_targets(context, file, name)

    def list_exported_symbols(self, context: FixContext, file: ParsedFile, name: str) -> list[Symbol]:
        symbols = (item for item in context.symbols.find_symbols(name) if _can_import(context, file.path, item.file))
        return [symbol for symbol in symbols if self.is_exported(context.parse_file(symbol.file), symbol)]

    def create_import_edit(self, context: FixContext, file: ParsedFile, target: ImportTarget) -> TextEdit:
        return insert_import(file, self.format_import(file, target))

    def find_module_references(self, file: ParsedFile, module: str, names: Collection[str]) -> Iterator[int]:
        """Yield the offset of `module` in each statement that imports it or one of `names` from it."""
        pattern = re.compile(rb"(?<![\w.])%s(?!\w)" % re.escape(module.encode()))
        for item in file.imports:
            # A wildcard can also import other files of the module.
            is_match = item.module == module and (item.name in names or item.name in ("", "default"))
            if is_match and (matches := list(pattern.finditer(file.raw, item.start, item.end))):
                # A quoted module follows the imported names, which can be equal to it. Any other precedes them.
                yield matches[-1 if file.raw[matches[-1].start() - 1] in b"'\"" else 0].start()


def find_existing_imports(context: FixContext, file: ParsedFile, name: str) -> Iterator[ImportTarget]:
    """Yield the absolute imports that bind `name` in other files of the same language."""
    paths = context.find_files_with_word(name, context.file_types.code_globs)
    for path in [path for path in paths if _can_import(context, file.path, path)][:MAX_EXAMPLE_FILES]:
        for item in context.parse_file(path).imports:
            if (item.alias or item.name or item.module) == name and not item.module.startswith("."):
                yield ImportTarget(item.module, item.name, item.alias)


def insert_import(file: ParsedFile, statement: str) -> TextEdit:
    """Insert `statement` in sorted order beside the most similar unindented import, or else above the code."""
    text = statement.encode()
    spans = {(item.start, item.end) for item in file.imports if _is_at_line_start(file, item.start)}
    if not spans:
        offset = _find_code_start(file)
        is_after_code = bool(file.raw[:offset].splitlines()[-1:] and file.raw[:offset].splitlines()[-1].strip())
        is_before_code = bool(file.raw[offset:].partition(b"\n")[0].strip())
        return insert_lines(file.path, file.raw, offset, [b""] * is_after_code + [text] + [b""] * is_before_code)
    lengths = {span: count_common_prefix(file.raw[slice(*span)].decode("latin-1"), statement) for span in spans}
    similar = sorted(span for span in spans if lengths[span] == max(lengths.values()))
    if predecessors := [end for start, end in similar if file.raw[start:end].rstrip(b";") < text.rstrip(b";")]:
        offset = file.raw.find(b"\n", predecessors[-1] - 1) + 1 or len(file.raw)
    else:
        offset = similar[0][0]
    return insert_lines(file.path, file.raw, offset, [text])


def _can_import(context: FixContext, importer: str, path: str) -> bool:
    is_same_language = context.file_types.find_language(path) is context.file_types.find_language(importer)
    return path != importer and is_same_language and (is_test_file(importer) or not is_test_file(path))


def _is_at_line_start(file: ParsedFile, offset: int) -> bool:
    return offset == file.tokens[0].start or file.raw[offset - 1 : offset] == b"\n"


def _find_code_start(file: ParsedFile) -> int:
    """Return the offset after the package statement or a leading string, or else before the first code's comment."""
    first = file.tokens[0]
    ends = [node.end_byte for node in file.find_captures("package")] or [first.end] * (first.kind == "string")
    if ends:
        return file.raw.find(b"\n", ends[0]) + 1 or len(file.raw)
    line = first.line
    while line > 1 and (text := get_line_text(file.raw, line - 1)).strip() and not text.startswith("#!"):
        line -= 1
    return get_line_range(file.raw, line)[0]

"""Finds and writes Go imports."""

import posixpath
import re
import shlex

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.imports import ImportResolver, ImportTarget, insert_import
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines
from compile_fix.analysis.tokens import join_tokens

# Prints the import path of each importable package called $name that exports all of $members.
_LIST_PACKAGES_SCRIPT = r"""
go list -e -f '{{.Name}} {{.ImportPath}} {{.Standard}}' std all 2>/dev/null | sort -u |
while read -r package path is_standard; do
  [ "$package" = "$name" ] || continue
  case "$is_standard/$path/" in true*/internal/* | true/vendor/*) continue;; esac
  for member in $members; do go doc -c "$path" "$member" >/dev/null 2>&1 || continue 2; done
  echo "$path"
done
"""
MAX_CHECKED_MEMBERS = 3


class GoImports(ImportResolver):
    def get_module_name(self, context: FixContext, importer: ParsedFile, file: ParsedFile) -> str:
        directory = root = posixpath.dirname(file.path)
        while root and not context.tree.exists(f"{root}/go.mod"):
            root = posixpath.dirname(root)
        match = re.search(rb'(?m)^module\s+"?([^\s"]+)', context.parse_file(posixpath.join(root, "go.mod")).raw)
        relative_path = posixpath.relpath(directory or ".", root or ".")
        return posixpath.normpath(f"{match[1].decode()}/{relative_path}") if match else ""

    def format_import(self, file: ParsedFile, target: ImportTarget) -> str:
        return f'import "{target.module}"'

    def list_targets(self, context: FixContext, file: ParsedFile, name: str) -> set[ImportTarget]:
        members = sorted(set(re.findall(rf"(?<!\. )\b{re.escape(name)} \. (\w+)", join_tokens(file.tokens))))
        if not members:
            return set()
        variables = f"name={shlex.quote(name)} members={shlex.quote(' '.join(members[:MAX_CHECKED_MEMBERS]))}"
        directory = posixpath.dirname(file.path) or "."
        result = context.workspace.run_script(variables + _LIST_PACKAGES_SCRIPT, directory=directory)
        return set(map(ImportTarget, result.output.split() if result.ok else ()))

    def create_import_edit(self, context: FixContext, file: ParsedFile, target: ImportTarget) -> TextEdit:
        """Keep the paths sorted, with those of the standard library in a separate first group."""
        statement = next((item for item in file.imports if item.module != "C"), None)
        if not statement:
            return insert_import(file, self.format_import(file, target))
        tokens = file.get_tokens_between(statement.start, statement.end)
        paths, new = [token for token in tokens if token.kind == "string"], f'"{target.module}"'
        if tokens[-1].text != ")":  # the next round can use the parentheses
            old = file.raw[tokens[1].start : tokens[-1].end].decode()
            lines = sorted([old, new], key=lambda text: (not _is_standard(text), text[text.index('"') :]))
            newline = "\r\n" if b"\r\n" in file.raw else "\n"
            separator = newline * (1 + (_is_standard(old) != _is_standard(new)))
            text = f"({newline}\t{lines[0]}{separator}\t{lines[1]}{newline})"
            return TextEdit(file.path, tokens[1].start, tokens[-1].end, text.encode())
        lines = [f"\t{new}"]
        if group := [token for token in paths if _is_standard(token.text) == _is_standard(new)]:
            line = next((token.line for token in group if token.text > new), group[-1].line + 1)
        elif _is_standard(new):
            line, lines = tokens[1].line + 1, [*lines, ""]
        else:
            line, lines = tokens[-1].line, ["", *lines]
        return insert_lines(file.path, file.raw, get_line_range(file.raw, line)[0], [text.encode() for text in lines])


def _is_standard(import_spec: str) -> bool:
    return "." not in import_spec.partition('"')[2].partition("/")[0]

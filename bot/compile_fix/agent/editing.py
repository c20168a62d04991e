"""Applies a model's text replacement to the bytes of a file."""

import fnmatch
import re
from collections.abc import Sequence
from itertools import filterfalse

from pydantic import BaseModel

from compile_fix.agent.tool import ArgumentText
from compile_fix.analysis.identifiers import count_common_prefix
from compile_fix.errors import InvalidInputError
from compile_fix.registry import FILE_TYPES
from compile_fix.source.patches import validate_path
from compile_fix.source.tree import Tree

_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')"""
_GROUP = "(?!)"
for _ in range(4):  # the depth to which brackets can nest
    _GROUP = rf"[(\[{{](?:{_STRING}|[^()\[\]{{}}]|{_GROUP})*+[)\]}}]"
_ARGUMENT = rf"(?:{_STRING}|{_GROUP}|[^()\[\]{{}},;\n]){{1,200}}?"
_OPERAND = rf"(?:\w|\.|::|->|{_GROUP}){{1,200}}"  # for a placeholder at either end of the pattern
_NAME_BOUNDARY = r"(?!(?<=\w)\w)"


class Replacement(BaseModel):
    path: ArgumentText
    old: str
    new: str
    line: int = 0
    all: bool = False


def apply_replacement(tree: Tree, edit: Replacement) -> int:
    """Return the number of matches replaced. Line endings and undecodable bytes outside the change are preserved."""
    path = edit.path.removeprefix("./")
    validate_path(path)
    old, new = (text.replace("\r\n", "\n") for text in (edit.old, edit.new))
    if not old:
        if tree.exists(path) and tree.read_bytes(path):
            raise InvalidInputError(f"{path} exists; give the text to replace as `old`.")
        tree.write_bytes(path, new.encode(errors="replace"))
        return 1

    text = tree.read_bytes(path).decode(errors="surrogateescape")
    matches = _select_matches(list(re.finditer(_create_search_pattern(old), text)), edit, text)
    prefix_length = count_common_prefix(old, new)
    suffix_length = count_common_prefix(old[prefix_length:][::-1], new[prefix_length:][::-1])
    for match in reversed(matches):
        characters = re.findall(r"\r\n|.", match[0], re.DOTALL)  # one item for each character of `old`
        line_end = "\r\n" if text[match.start() :].partition("\n")[0].endswith("\r") else "\n"
        undecodable = (character for character in characters[prefix_length:] if "\udc80" <= character <= "\udcff")
        middle = "".join(
            {"\n": line_end}.get(character) or (next(undecodable, character) if character == "\ufffd" else character)
            for character in new[prefix_length : len(new) - suffix_length].encode(errors="replace").decode()
        )
        prefix, suffix = "".join(characters[:prefix_length]), "".join(characters[len(characters) - suffix_length :])
        text = text[: match.start()] + prefix + middle + suffix + text[match.end() :]
    tree.write_bytes(path, text.encode(errors="surrogateescape"))
    if not text.strip() and path not in tree.base.files:  # emptying a new file undoes its creation
        tree.delete_file(path)
    return len(matches)


def apply_pattern(tree: Tree, edit: Replacement, protected_globs: Sequence[str]) -> int:
    """Replace every match in the files of the glob `edit.path`. `$1` to `$4` stand for expressions."""
    parts = re.split(r"\$([1-4])", edit.old)
    literals, numbers = parts[::2], parts[1::2]
    if not (any(literals) and all(literals[1:-1])) or len(set(numbers)) < len(numbers):
        raise InvalidInputError("`old` needs text between its placeholders, and can have each of them once.")
    parts[::2] = map(_create_search_pattern, literals)
    parts[1::2] = (
        f"(?P<_{n}>{_ARGUMENT if literals[i] and literals[i + 1] else _OPERAND})" for i, n in enumerate(numbers)
    )
    pattern = re.compile(rf"{_NAME_BOUNDARY}{''.join(parts)}{_NAME_BOUNDARY}")
    template = re.sub(rf"\$({'|'.join(numbers) or '(?!)'})", r"\\g<_\1>", edit.new.replace("\\", r"\\"))
    match_count = 0
    for path in filterfalse(FILE_TYPES.is_managed, fnmatch.filter(tree.files, edit.path.replace("**/", "*"))):
        text = tree.read_bytes(path).decode(errors="surrogateescape") if FILE_TYPES.is_code(path) else ""
        text, count = pattern.subn(template.replace("\n", "\r\n") if "\r\n" in text else template, text)
        if count:
            validate_path(path, protected_globs)
            tree.write_bytes(path, text.encode(errors="surrogateescape"))
        match_count += count
    if not match_count:
        raise InvalidInputError(f"`old` is in no source file that matches {edit.path}.")
    return match_count


def _create_search_pattern(text: str) -> str:
    patterns = {"\n": r"(?:\r\n|(?<!\r)\n)", "\ufffd": "[\ufffd\udc80-\udcff]"}
    return "".join(patterns.get(character) or re.escape(character) for character in text)


def _select_matches(matches: list[re.Match[str]], edit: Replacement, text: str) -> list[re.Match[str]]:
    if not matches:
        raise InvalidInputError(f"`old` is not in {edit.path}; copy it exactly, with tabs and no line numbers.")
    if edit.all or len(matches) == 1:
        return matches
    lines = {match: text.count("\n", 0, match.start()) + 1 for match in matches}
    if not edit.line:
        numbers = ", ".join(map(str, [*lines.values()][:10]))
        raise InvalidInputError(f"`old` is at lines {numbers}; give `line` or `all`.")
    return [min(matches, key=lambda match: abs(lines[match] - edit.line))]

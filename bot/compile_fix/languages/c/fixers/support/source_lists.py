"""Edits lists of sources, whose entries can be paths, paths after a variable, or object files."""

import posixpath
import re
from collections.abc import Collection, Iterable
from itertools import pairwise, product

from compile_fix.analysis.identifiers import count_common_prefix
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.statements import Statement, TargetEditor, Word
from compile_fix.languages.c.syntax import is_source

_ENTRY = re.compile(r"(?P<prefix>(?:.*[)}]/?)?)(?P<path>[^$%*]+?)(?P<suffix>\.[\w+]+|\.\$[({]\w+[)}])")
_OBJECT_SUFFIX = re.compile(r"\.(?:l?o|obj|\$.*)")
_MAKEFILE_VARIANT = re.compile(r"akefile\.(?!am$|in$)\w+$")
_NON_SOURCE_LIST = re.compile(
    r"set_source_files_properties|install|.*_PROPERTY|EXTRA_DIST|.*CLEANFILES|clean", re.IGNORECASE
)


def refers_to_file(statement: Statement, word: Word, file: str) -> bool:
    """Return whether `word` can refer to `file`."""
    if not (entry := _ENTRY.fullmatch(word.text)):
        return False
    stem, suffix = posixpath.splitext(file)
    if _OBJECT_SUFFIX.fullmatch(entry["suffix"]):
        return is_source(file) and posixpath.basename(entry["path"]) == posixpath.basename(stem)
    path = re.sub(r"^(?:\.\.?/)+", "", entry["path"])
    is_near = entry["prefix"] or entry["path"].startswith("..") or file.startswith(statement.directory)
    return bool(is_near) and entry["suffix"] == suffix and f"/{stem}".endswith(f"/{path}")


def is_listed_conditionally(statements: Iterable[Statement], file: str) -> bool:
    """Return whether lists name `file`, but only under a condition or in a variant such as Makefile.linux."""
    lists = [item for item in statements if any(refers_to_file(item, word, file) for word in item.words)]
    lists = [item for item in lists if not _NON_SOURCE_LIST.fullmatch(item.name) and not _is_object_rule(item)]
    return bool(lists) and all(item.is_conditional or _MAKEFILE_VARIANT.search(item.file) for item in lists)


def format_entry(word: Word, old: str, new: str) -> str:
    """Return the entry for the path `new`, in the style of `word`, the entry for the path `old`."""
    entry = _ENTRY.fullmatch(word.text)
    assert entry
    directory = posixpath.dirname(entry["path"])
    is_object = _OBJECT_SUFFIX.fullmatch(entry["suffix"])
    old_directory, new_directory = (posixpath.dirname(path) or "." for path in (old, new))
    is_flat = is_object and not old_directory.endswith(posixpath.basename(directory))  # one directory has all objects
    if not is_flat and new_directory != old_directory:
        directory = posixpath.normpath(posixpath.join(directory, posixpath.relpath(new_directory, old_directory)))
    stem, suffix = posixpath.splitext(posixpath.basename(new))
    path = stem if directory == "." and not entry["path"].startswith("./") else posixpath.join(directory, stem)
    return entry["prefix"] + path + (entry["suffix"] if is_object else suffix)


def add_source(target: TargetEditor, sources: Collection[str], new: str) -> list[TextEdit]:
    """Add the path `new` to the lists that contain `sources`."""
    edits = []
    for statement in _find_source_lists(target, sources):
        members = [pair for pair in product(statement.words, sources) if refers_to_file(statement, *pair)]
        if any(refers_to_file(statement, word, new) and _is_buildable(word) for word in statement.words):
            return []  # it is listed, so it is omitted for another reason
        model, file = max(members, key=lambda member: count_common_prefix(member[1], new))
        text = format_entry(model, file, new)
        words = list(dict.fromkeys(word for word, _ in members))
        is_sorted = all(first.text <= second.text for first, second in pairwise(words))
        later = next((word for word in words if is_sorted and word.text > text), None)
        quote = model.quote or '"' * (" " in text)
        edits.append(statement.insert_word(later or words[-1], f"{quote}{text}{quote}", before=bool(later)))
    return edits


def _find_source_lists(target: TargetEditor, sources: Collection[str]) -> list[Statement]:
    """Return the lists with the most `sources` and the fewest other files. A makefile can repeat a list."""
    inputs = _list_input_statements(target)
    scores = {}
    for statement in target.statements:
        words = list(filter(_is_buildable, statement.words))
        listed = {file for file in sources for word in words if refers_to_file(statement, word, file)}
        if listed and not _NON_SOURCE_LIST.fullmatch(statement.name) and not _is_object_rule(statement):
            foreign_count = sum(not any(refers_to_file(statement, word, file) for file in sources) for word in words)
            preferences = statement in inputs, not statement.is_conditional
            scores[statement] = *preferences, len(listed) - foreign_count, sorted(listed)
    if not scores:
        return []
    best = max(scores.values())
    best_lists = [statement for statement, score in scores.items() if score == best]
    return best_lists if best[0] or len(best_lists) == 1 else []


def _list_input_statements(target: TargetEditor) -> list[Statement]:
    """Return the target's own statements, and those that set the variables that they use."""
    statements = list(target.own_statements)
    for statement in statements:
        used = set(re.findall(r"\w+", statement.source))
        statements += [other for other in target.statements if other.variable in used and other not in statements]
    return statements


def _is_buildable(word: Word) -> bool:
    entry = _ENTRY.fullmatch(word.text)
    return bool(entry and (is_source(word.text) or _OBJECT_SUFFIX.fullmatch(entry["suffix"])))


def _is_object_rule(statement: Statement) -> bool:
    return statement.kind in ("rule", "recipe") and bool(re.search(r"\.(?:l?o|obj)\b", statement.name))

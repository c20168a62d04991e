"""Selects the lines of a dependency that a migration needs, in order of priority."""

import fnmatch
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, islice, takewhile, zip_longest

from compile_fix.analysis.excerpts import Excerpts
from compile_fix.analysis.file_types import is_auxiliary_path
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree

_CHANGELOG_GLOBS = ("change*", "news*", "history*", "release*", "*migrat*", "upgrad*", "apichanges*")
RELEASE_NOTE_GLOBS = (*_CHANGELOG_GLOBS, "readme*")
MAX_NAMES = 30
MAX_OVERLOADS = 3
MAX_REPLACEMENTS = 3  # for one name
MAX_MENTIONS = 2  # for one name
MAX_MEMBERS = 4
MAX_TYPES = 6
MAX_COMMENT_LINES = 4
MAX_DECLARATION_LINES = 12
MAX_CHANGELOG_LINES = 15
MAX_OUTLINE_SYMBOLS = 30
_COMMENT_LINE = re.compile(r"\s*(//|/\*|\*|#(?![a-z]|\s*(define|if|e[ln]|include|undef))|@)")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w{2,}")


@dataclass(frozen=True)
class ApiQuery:
    names: Sequence[str]  # whose declarations are needed, the most important first
    missing_names: Sequence[str] = ()  # those that the errors report, which may have been replaced
    context: str = ""  # the errors and the code; selects among the declarations of one name
    is_exploratory: bool = False  # also show the candidates for a replacement


def format_api_excerpts(
    tree: Tree, old_tree: Tree | None, query: ApiQuery, old_versions: Sequence[str], max_characters: int
) -> str:
    new = _ExcerptSelector(tree, query, max_characters)
    old = _ExcerptSelector(old_tree, replace(query, is_exploratory=False), max_characters // 5) if old_tree else None
    names = list(dict.fromkeys((*query.missing_names, *query.names)))[:MAX_NAMES]
    for name in chain(names, old.list_referenced_types() if old and query.is_exploratory else ()):
        if old and old.read_declarations(name) != new.read_declarations(name):
            old.add_declarations(name, limit=1)
    new.excerpts.remaining_characters -= len(str(old.excerpts)) if old else 0
    for name in names:
        new.add_declarations(name)
    quoted_names = {name: new.add_mentions(name) for name in query.missing_names}
    old_identifiers = set(old.identifiers if old else ())
    candidates = new.add_replacements(quoted_names, old_identifiers) if query.is_exploratory else []
    new.add_changelog(old_versions)
    if query.is_exploratory:
        for name in new.list_referenced_types():
            new.add_declarations(name, limit=1)
        new.add_outline(old_identifiers)
    text = f"{new.excerpts}\n{old.excerpts if old else ''}"
    if other_names := [name for name in candidates if name not in _IDENTIFIER.findall(text)][:MAX_NAMES]:
        text = f"{text.rstrip()}\nSimilar names: {' '.join(other_names)}"
    return re.sub(r"(?m)(?<=\d\|)[ \t]+|(?<=[ \t])[ \t]+| \(\d+ lines\)$", "", text).strip()


def list_changed_names(tree: Tree, old_tree: Tree, names: Iterable[str]) -> list[str]:
    """Return those of `names` that both versions declare, with different signatures or doc comments."""
    new, old = (_ExcerptSelector(item, ApiQuery(()), 0) for item in (tree, old_tree))
    shared = islice((name for name in names if name in new.identifiers and name in old.identifiers), MAX_NAMES)
    return [name for name in shared if [] != old.read_declarations(name) != new.read_declarations(name) != []]


class _ExcerptSelector:
    def __init__(self, tree: Tree, query: ApiQuery, max_characters: int) -> None:
        self.excerpts = Excerpts(tree, max_characters)
        self._tree, self._query, self._index = tree, query, SymbolIndex(tree, FILE_TYPES)
        self._code_paths = [path for path in tree.files if FILE_TYPES.is_code(path) and "/examples/" not in path]
        self._context_words = set(re.findall(r"\w+", query.context))
        self._shown_symbols: list[Symbol] = []

    @cached_property
    def identifiers(self) -> Counter[str]:
        texts = map(self._tree.read_text, self._code_paths)
        return Counter(word for text in texts for word in _IDENTIFIER.findall(text) if not word.endswith("_"))

    def read_declarations(self, name: str) -> list[str]:
        """Return the text that `add_declarations` would show."""
        return [line for symbol in self._select_symbols(name) for line in self._read_lines(symbol).values()]

    def add_declarations(self, name: str, limit: int = MAX_OVERLOADS) -> bool:
        """Return whether the dependencies declare `name`."""
        symbols = self._select_symbols(name)[:limit]
        for symbol in symbols:
            self._add_symbol(symbol)
            if len(self._read_lines(symbol)) > MAX_DECLARATION_LINES:  # long overloads mostly repeat each other
                break
        return bool(symbols)

    def add_mentions(self, name: str) -> list[str]:
        """Add the release notes and comments that mention a missing name. Return the other names that they quote."""
        is_distinctive, is_declared = len(_split_words(name)) > 1, bool(self._select_symbols(name))
        matches = [
            match
            for match in self._tree.search_word(name)
            if (is_distinctive or re.search(rf"[`.:]{name}\b", match.text))
            and (
                _is_changelog(match.file)
                or (not is_declared and (_COMMENT_LINE.match(match.text) or f"`{name}`" in match.text))
            )
        ]
        lines: list[str] = []
        for path, number, _ in sorted(matches, key=lambda match: not _is_changelog(match.file))[:MAX_MENTIONS]:
            is_continued = re.match(r" +\w|\W*[a-z]", "".join(self.excerpts.get_lines(path)[number : number + 1]))
            self.excerpts.add_lines(path, number, number + bool(is_continued))
            lines += self.excerpts.get_lines(path)[number - 1 : number + bool(is_continued)]
        return [other for other in _list_quoted_names(" ".join(lines)) if other != name]

    def add_changelog(self, old_versions: Sequence[str]) -> None:
        """Add the entries above the heading of an old version: all of a few, or those that quote a name in use."""
        numbers = [re.escape(match[0]) for version in old_versions if (match := re.search(r"\d[\d.]*", version))]
        heading = re.compile(rf"\W*(\w+ )?\W*v?({'|'.join(numbers)})\b")
        for path in filter(_is_changelog, self._tree.files if numbers else ()):
            lines = takewhile(lambda line: not heading.match(line), self.excerpts.get_lines(path))
            entries = {number: line for number, line in enumerate(lines, 1) if _IDENTIFIER.search(line)}
            scores = {number: self._score_entry(line) for number, line in entries.items()}
            selected = [number for number in entries if scores[number] or len(entries) <= MAX_CHANGELOG_LINES]
            limit = MAX_CHANGELOG_LINES if len(entries) <= MAX_CHANGELOG_LINES else MAX_CHANGELOG_LINES // 3
            for number in sorted(selected, key=lambda number: -scores[number])[:limit]:
                self.excerpts.add_lines(path, number, number)

    def add_replacements(self, quoted_names: dict[str, list[str]], old_identifiers: set[str]) -> list[str]:
        """Add the best replacement for each missing name, then the next best. Return further candidates.

        A quoted name beats a similar one, and a name that the old version lacks beats one that it has.
        """
        additions, rankings = [], []
        for name, quoted in quoted_names.items():
            prefixes = [word[:4] for word in _split_words(name)]
            others = (other for other, _ in self.identifiers.most_common() if other != name)
            related = [other for other in others if any(prefix in other.lower() for prefix in prefixes)]
            scores = {other: _compute_similarity(name, other) - 0.2 * (other in old_identifiers) for other in related}
            similar = sorted((other for other in scores if scores[other] >= 0.45), key=lambda o: (-scores[o], o))
            count = 1 if self._select_symbols(name) else MAX_REPLACEMENTS  # a declared name has probably only moved
            additions.append(islice(filter(self._add_candidate, [*quoted, *similar][: 4 * count]), count))
            # If no name is similar, the whole library was replaced, and its most used names are the best start.
            candidates = [other for other in similar if _split_words(other)[1:]][: MAX_NAMES // 2] or [
                o for o in related if o.lower().startswith(name[:4].lower())
            ]
            rankings.append([] if quoted or count == 1 else candidates)
        for addition in additions * MAX_REPLACEMENTS:
            next(addition, None)
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings)))))

    def list_referenced_types(self) -> Iterator[str]:
        """Yield the types in the signatures shown when iteration starts, which a caller constructs or takes apart."""
        symbols = (symbol for symbol in self._shown_symbols if symbol.kind != "type")
        lines = (line for symbol in symbols for line in self._read_lines(symbol).values())
        text = " ".join(line for line in lines if not _COMMENT_LINE.match(line))
        for name in list(dict.fromkeys(re.findall(r"\$?\b[A-Z]\w{3,}", text)))[:MAX_TYPES]:
            yield from (name for symbol in self._select_symbols(name)[:1] if symbol.kind == "type")

    def add_outline(self, old_identifiers: set[str]) -> None:
        """Add the new declarations if they are few, because a replacement can have an unrelated name."""
        new_identifiers = self.identifiers.keys() - old_identifiers
        texts = ((path, self._tree.read_text(path)) for path in self._code_paths)
        paths = (path for path, text in texts if not new_identifiers.isdisjoint(_IDENTIFIER.findall(text)))
        symbols = (symbol for path in paths for symbol in self._index.list_file_symbols(path))
        api_symbols = (s for s in symbols if s.name in new_identifiers and not re.match(r"tests?\b", s.scope))
        new_symbols = list(islice(api_symbols, MAX_OUTLINE_SYMBOLS + 1))
        for symbol in new_symbols if len(new_symbols) <= MAX_OUTLINE_SYMBOLS else ():
            self._add_symbol(symbol)

    def _add_candidate(self, name: str) -> bool:
        """A macro can generate a declaration, so without one the first line that looks like one is added."""
        if any(symbol.kind != "macro" for symbol in self._select_symbols(name)):
            return self.add_declarations(name, limit=1)
        pattern = rf"^[^#/=.\"]*\b{name} *(\w*\(|,).*[;,\\]\s*$"
        for path, number, text in self._tree.search_word(name, FILE_TYPES.code_globs):
            if re.search(pattern, text) and not _COMMENT_LINE.match(text):
                return self.excerpts.add_lines(path, number, number + (text.count("(") > text.count(")")))
        return self.add_declarations(name, limit=1)

    def _select_symbols(self, name: str) -> list[Symbol]:
        """Return the overloads of `name` in the scope and the file that the context fits best."""

        def score_symbol(symbol: Symbol) -> tuple[bool, int, int]:
            words = {*re.findall(r"\w+", f"{symbol.scope} {symbol.file}")}
            match_count = len(words & self._context_words) + 2 * (symbol.owner in self._query.names)
            match_count += 3 * (symbol.is_definition and symbol.kind == "type")
            return not is_auxiliary_path(symbol.file.split("/", 2)[2]), match_count, -len(words)

        symbols = self._index.find_symbols(name)
        if any(symbol.kind == "namespace" for symbol in symbols):
            return []
        best = max(symbols, key=score_symbol, default=None)
        overloads = (s for s in symbols if best and (s.file, s.scope, s.kind) == (best.file, best.scope, best.kind))
        return list({self.excerpts.get_lines(s.file)[s.line - 1]: s for s in overloads}.values())[:MAX_OVERLOADS]

    def _score_entry(self, line: str) -> int:
        names = set(_list_quoted_names(line))
        return len(names.intersection(self._query.names)) + 1 if names and names <= self._context_words else 0

    def _add_symbol(self, symbol: Symbol) -> None:
        if symbol not in self._shown_symbols:
            self._shown_symbols.append(symbol)
            for number in self._read_lines(symbol):
                self.excerpts.add_lines(symbol.file, number, number)
            for owner in self._index.list_file_symbols(symbol.file):
                if owner.kind == "type" and owner.line < symbol.line <= owner.end_line:
                    self.excerpts.add_lines(owner.file, owner.line, owner.line)
            for member in self._rank_members(symbol) if self._query.is_exploratory else ():
                self.excerpts.add_lines(member.file, member.line, member.line)

    def _rank_members(self, symbol: Symbol) -> list[Symbol]:
        """Return the members of a type whose names are most similar to a missing name."""
        file_symbols = self._index.list_file_symbols(symbol.file)
        members = [item for item in file_symbols if item.owner == symbol.name and item.name[0] != "_"]
        scores = {
            member: max((_compute_similarity(name, member.name) for name in self._query.missing_names), default=0)
            for member in members
        }
        ranking = sorted(members, key=lambda member: -scores[member])
        min_score = 0.2 if symbol.name in self._query.names else 0.4
        return [member for member in ranking if scores[member] > min_score][:MAX_MEMBERS]

    def _read_lines(self, symbol: Symbol) -> dict[int, str]:
        """Return, by number, the declaration without a long body, and the start of its doc comment."""
        lines, first = self.excerpts.get_lines(symbol.file), symbol.line
        numbered_lines = enumerate(lines[first - 1 : symbol.end_line], start=first)
        body = [number for number, text in numbered_lines if text.strip() and not _COMMENT_LINE.match(text)]
        if len(body) > MAX_DECLARATION_LINES or (symbol.kind == "function" and symbol.is_definition):
            end = next((n for n in body if re.search(r"\{|:\s*$", lines[n - 1])), symbol.end_line)
            has_docstring = "".join(lines[end : end + 1]).lstrip().startswith(('"""', 'r"""'))
            docstring = [n for n in body if n > end and _IDENTIFIER.search(lines[n - 1])][:has_docstring]
            body = [*(n for n in body if n <= end), *docstring][: 2 * MAX_DECLARATION_LINES]
        while first > 1 and _COMMENT_LINE.match(lines[first - 2]):
            first -= 1
        preceding = enumerate(lines[first - 1 : symbol.line - 1], start=first)
        comment = [number for number, text in preceding if _IDENTIFIER.search(text) and "#[" not in text]
        result = {number: lines[number - 1] for number in (*body, *comment[:MAX_COMMENT_LINES])}
        if symbol.kind == "type" and f"new {symbol.name}" in self._query.context:
            members = (item for item in self._index.list_file_symbols(symbol.file) if item.owner == symbol.name)
            for item in islice((item for item in members if item.name in (symbol.name, "constructor")), MAX_OVERLOADS):
                result |= self._read_lines(item)
        return result


def _is_changelog(path: str) -> bool:
    name = posixpath.basename(path).lower()
    return not FILE_TYPES.is_code(path) and any(fnmatch.fnmatch(name, glob) for glob in _CHANGELOG_GLOBS)


def _list_quoted_names(text: str) -> list[str]:
    """Return the last name of each code span, and each name that is written as a call."""
    spans = (span.partition("(")[0] for span in re.findall(r"`([^`]+)`", text))
    return [*(name for span in spans for name in _IDENTIFIER.findall(span)[-1:]), *re.findall(r"(\w{3,})\(\)", text)]


def _split_words(name: str) -> list[str]:
    """Omit words of two letters, most of which are a library's prefix, unless `name` has no others."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return [word for word in words if len(word) > 2] or words


def _compute_similarity(name: str, other_name: str) -> float:
    """Average the overlap of the words, which ignores their order, and the similarity of the spelling."""
    words, other_words = _split_words(name), _split_words(other_name)
    case_penalty = 0.2 * (name.isupper() != other_name.isupper())  # a constant rarely replaces a function
    overlap = 2 * len({*words} & {*other_words}) / (len(words) + len(other_words) or 1)
    return (overlap + SequenceMatcher(None, "".join(words), "".join(other_words)).ratio()) / 2 - case_penalty

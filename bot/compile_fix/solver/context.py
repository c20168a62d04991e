"""Selects the errors and the source lines for the solver's prompts."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice, pairwise

from compile_fix import diagnostics
from compile_fix.agent import truncate_middle
from compile_fix.agent.diffs import truncate_diff
from compile_fix.analysis.excerpts import Excerpts
from compile_fix.analysis.identifiers import get_import_stem, get_unqualified_name
from compile_fix.analysis.masking import Focus
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.analysis.text_edit import get_line_text
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.dependencies.api_excerpts import ApiQuery
from compile_fix.dependencies.source import DependencySource
from compile_fix.records import Build, Diagnostic, DiagnosticKind, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree

MAX_CODE_CHARACTERS = 11_000
MAX_ERROR_CHARACTERS = 4_000
MAX_DIFF_CHARACTERS = 4_000
MAX_API_CHARACTERS = 5_000
MAX_UPGRADES = 8
MAX_WHOLE_FILE_LINES = 40
MAX_DEFINITION_LINES = 30
MAX_MIGRATED_FUNCTION_LINES = 70  # a changed result also affects the code after the call
MAX_TYPE_LINES = 60  # the relevant member may be the last one
MAX_LISTED_FILES = 30
MAX_REFERENCES = 14
MAX_NAMES = 10
MAX_GAP_LINES = 15
MAX_REPEATED_ERRORS = 24  # with one message
MAX_IMPORT_LINES = 40
LOG_EXCERPT_LINES = 20
MAX_MANIFESTS = 3
MAX_MANIFEST_LINES = 15
_MISSING_KINDS = (DiagnosticKind.UNRESOLVED_NAME, DiagnosticKind.UNRESOLVED_IMPORT, DiagnosticKind.DEPRECATED)
# Lines of a manifest that list sources, targets or dependencies.
_MANIFEST_ENTRY = re.compile(r"(?i)libs|ldadd|ldflags|sources|srcs?\b|objs|objects|executable|library|link_|depend| -l")


def create_prompt_values(task: Task, tree: Tree, build: Build, dependencies: DependencySource) -> dict[str, object]:
    """Return the template values of the solver's first prompt."""
    files, errors = tree.files, build.diagnostics
    keywords = {name for error in errors for name in (*_extract_names(error), posixpath.basename(error.file)) if name}
    return {
        "languages": _name_languages(build),
        "command": truncate_middle("\n".join(task.recipe.commands), 800),
        "errors": format_errors(build),
        "code": format_code(tree, build, dependencies=dependencies),
        "has_repeated_errors": has_repeated_errors(build),
        "upgrades": ", ".join(map(str, task.upgrades[:MAX_UPGRADES])),
        "uninstalled_imports": dependencies.list_uninstalled_imports(errors),
        "api": format_api(tree, build, dependencies),
        "files": " ".join(files) if len(files) <= MAX_LISTED_FILES and not dependencies.is_migration else "",
        "commit_messages": truncate_middle(task.commit_messages, 400),
        "diff": truncate_diff(task.breaking_diff, keywords, MAX_DIFF_CHARACTERS),
        "is_unchanged": bool(task.source.base) and not task.breaking_diff,
        "hint": truncate_middle(task.hint, 2000),
        "applied_patch": truncate_diff(tree.create_patch(), keywords, MAX_DIFF_CHARACTERS // 3),
    }


def _name_languages(build: Build) -> str:
    languages = (FILE_TYPES.find_language(error.file or error.translation_unit) for error in build.diagnostics)
    return ", ".join(dict.fromkeys(language.display_name for language in languages if language))


def format_errors(build: Build) -> str:
    if build.diagnostics and build.status != "timed_out":
        return diagnostics.format_diagnostics(build.diagnostics, MAX_ERROR_CHARACTERS)
    log_tail = _select_log_lines(build.log) or "The build failed with no output."
    return f"{log_tail}\nThe build was stopped: {build.termination_reason}." if build.termination_reason else log_tail


def _select_log_lines(log: str) -> str:
    """Return whole lines of a log with no recognized error: the first that mention an error, and the last ones."""
    lines = [line[:300] for line in log.strip().splitlines()]
    first = next((index for index, line in enumerate(lines) if re.search(r"(?i)\berror\b", line)), len(lines))
    tail_start = max(len(lines) - LOG_EXCERPT_LINES, 0)
    head = lines[first : min(first + LOG_EXCERPT_LINES, tail_start)]
    return "\n".join([*head, *["..."] * (first + LOG_EXCERPT_LINES < tail_start), *lines[tail_start:]])


def format_code(
    tree: Tree,
    build: Build,
    max_characters: int = MAX_CODE_CHARACTERS,
    *,
    dependencies: DependencySource | None = None,
    shown_text: str = "",
) -> str:
    """Return source lines in order of priority: the error lines, the declarations they use, then their context.

    Of the lines after the error lines, a range that `shown_text` has already is omitted.
    """
    excerpts, symbols = Excerpts(tree, max_characters), SymbolIndex(tree, FILE_TYPES)
    locations, errors = list(_select_locations(tree, build)), _select_distinct_errors(build)
    is_upgrade = dependencies and dependencies.is_migration
    notes = [note for error in errors for note in error.notes[:4] if note.line and tree.exists(note.file)]
    note_locations = [(note.file, note.line) for note in notes]
    distinct_locations = [(error.file, error.line) for error in errors if (error.file, error.line) in locations]

    for path, line in locations + note_locations:
        margin = int(len(locations) <= MAX_REFERENCES)
        excerpts.add_lines(path, line - margin, line + margin)
    excerpts.known_texts = set(re.findall(r"(?m)^\d+\|(.*)", shown_text))
    for name in list(dict.fromkeys(name for error in errors for name in _extract_names(error)))[:MAX_NAMES]:
        _add_declarations(excerpts, symbols, name)
    for path in _find_manifests(tree, errors) if not is_upgrade or not locations else ():
        _add_manifest(excerpts, path)
    for error in errors:
        _add_references(excerpts, tree, get_unqualified_name(error.symbol))
    if is_upgrade:
        related_locations = sorted({*locations, *_find_related_locations(tree, build)})
        for (path, line), (next_path, next_line) in pairwise([*related_locations, ("", 0)]):
            is_near = path == next_path and next_line - line <= MAX_GAP_LINES and not has_repeated_errors(build)
            excerpts.add_lines(path, line, next_line if is_near else line + 1)
            function = FILE_TYPES.parse_file(tree, path).find_function_on_line(line)
            if function and function.line == line and _passes_parameter(tree, function, locations):
                _add_references(excerpts, tree, function.name)
        distinct_locations += ((path, line) for path, line, _ in islice(_find_import_uses(tree, build), MAX_NAMES))
    max_lines = MAX_MIGRATED_FUNCTION_LINES if is_upgrade and len(errors) <= 3 else MAX_DEFINITION_LINES
    for path, line in distinct_locations + note_locations:
        file = FILE_TYPES.parse_file(tree, path, Focus(lines=frozenset([line])))
        _add_enclosing_code(excerpts, file, line, max_lines)
    for path in dict.fromkeys(path for path, _ in locations + distinct_locations):
        file = FILE_TYPES.parse_file(tree, path)
        for line in filterfalse(file.find_function_on_line, file.import_lines[:MAX_IMPORT_LINES]):
            excerpts.add_lines(path, line, line)
    complete_names = set[str]()
    for path, line in distinct_locations:
        # Conditional code may be compiled by mistake, so show where its conditions are set and tested.
        for name in FILE_TYPES.parse_file(tree, path).list_condition_names(line)[:3]:
            _add_references(excerpts, tree, name)
        for name in re.findall(r"\b[A-Za-z_]\w{2,}(?= ?\()", "".join(excerpts.get_lines(path)[line - 1 : line]))[:3]:
            _add_declarations(excerpts, symbols, name)
            if dependencies and dependencies.is_declared(name) and _add_references(excerpts, tree, name):
                complete_names.add(name)
    note = f"\nThe repository has no other use of {', '.join(sorted(complete_names))}." if complete_names else ""
    return f"{excerpts}{note}"


def _passes_parameter(tree: Tree, function: Symbol, locations: list[tuple[str, int]]) -> bool:
    """Return whether an error line uses a parameter of `function`. If its type must change, so must the callers."""
    file = FILE_TYPES.parse_file(tree, function.file)
    lines = (line for path, line in locations if path == file.path and function.line < line <= function.end_line)
    names = {name for line in lines for name in count_identifiers(file.lines.get(line, ()))}
    return any(file.declares_variable(name, function.line) for name in names)


def _select_locations(tree: Tree, build: Build) -> Iterator[tuple[str, int]]:
    """Yield the error lines. Of an error that repeats often, yield only lines whose punctuation differs."""
    message_counts, shapes = Counter(error.message for error in build.diagnostics), defaultdict[str, set[str]](set)
    for error in (error for error in build.diagnostics if error.line and tree.exists(error.file)):
        if message_counts[error.message] > MAX_REPEATED_ERRORS:
            shape = re.sub(r'"[^"]*"|[\w\s]+', "", get_line_text(tree.read_bytes(error.file), error.line))
            if shape in shapes[error.message] or len(shapes[error.message]) == MAX_REPEATED_ERRORS:
                continue
            shapes[error.message].add(shape)
        yield error.file, error.line


def has_repeated_errors(build: Build) -> bool:
    return max(Counter(error.message for error in build.diagnostics).values(), default=0) > MAX_REPEATED_ERRORS


def format_api(
    tree: Tree, build: Build, dependencies: DependencySource, max_characters: int = MAX_API_CHARACTERS
) -> str:
    """Return what the dependencies declare for the names in the errors, then for those on the error lines."""
    if not dependencies.tree:
        return dependencies.format_excerpts(ApiQuery(()), max_characters)
    missing_names, names, line_names, texts = list[str](), list[str](), list[str](), list[str]()
    for error in _select_distinct_errors(build):
        messages = " ".join([error.message, *(note.message for note in error.notes[:4])])
        quoted_texts = re.findall(r"""['`"]([^'`"]+)['`"]""", messages)
        names += (*_extract_names(error), *re.findall(r"[\w$]*[A-Z_][\w$]+\b(?!::|/)", " ".join(quoted_texts)))
        texts += (error.message, *(note.file for note in error.notes))
        missing_names += list(_extract_names(error))[: error.kind in _MISSING_KINDS]
        missing_names += filter(dependencies.is_removed, _extract_names(error))
    for path, line, name in _find_import_uses(tree, build):
        text = get_line_text(tree.read_bytes(path), line)
        missing_names += (name, *(f"{name}_{variant}" for variant in re.findall(rf"\b{name}::(\w+)", text)))
        missing_names += filter(dependencies.is_removed, re.findall(rf"\b{name}\.([A-Z]\w+|\w+(?=\())", text))
    for path, line in (*_select_locations(tree, build), *_find_related_locations(tree, build)):
        if line not in FILE_TYPES.parse_file(tree, path).import_lines:
            texts.append(get_line_text(tree.read_bytes(path), line))
            line_names += re.findall(r"(?<=[.:>])\w{3,}\b(?!::)|\w{3,}(?= ?[({<!])", texts[-1])
    symbols, error_paths = SymbolIndex(tree, FILE_TYPES), {error.file for error in build.diagnostics}
    for path in filter(tree.exists, sorted(error_paths)[:MAX_NAMES]):
        texts += (f"{item.module} {item.name}" for item in FILE_TYPES.parse_file(tree, path).imports)
    all_names = dict.fromkeys((*names, *line_names))
    names = [name for name in all_names if error_paths.isdisjoint(item.file for item in symbols.find_symbols(name))]
    query = ApiQuery(names, list(dict.fromkeys(missing_names)), " ".join(texts), is_exploratory=True)
    return dependencies.format_excerpts(query, max_characters)


def _find_related_locations(tree: Tree, build: Build) -> Iterator[tuple[str, int]]:
    """Yield the uses of failed imports, and the lines that introduce the variables on the error lines."""
    yield from ((path, line) for path, line, _ in _find_import_uses(tree, build))
    for path, line in _select_locations(tree, build):
        file = FILE_TYPES.parse_file(tree, path)
        if function := file.find_function_on_line(line):
            first_lines = {token.text: token.line for token in reversed(file.get_symbol_tokens(function))}
            yield from ((path, first_lines.get(name, line)) for name in count_identifiers(file.lines.get(line, ())))


def _find_import_uses(tree: Tree, build: Build) -> Iterator[tuple[str, int, str]]:
    """A failed import hides the errors of its uses. Yield the path, line and name of each probable use."""
    errors = (error for error in build.diagnostics[:MAX_NAMES] if error.symbol)
    errors = (error for error in errors if error.line in FILE_TYPES.parse_file(tree, error.file).import_lines)
    failed_imports = {error.symbol: error.file for error in errors}
    for symbol, error_path in failed_imports.items():
        stem = get_import_stem(symbol)
        pattern = re.compile(rf"(?i:{re.escape(stem)})(_\w+)?")
        matches = tree.search_word(stem, FILE_TYPES.code_globs)
        own_paths = (match.file for match in matches if not FILE_TYPES.is_vendored(match.file))
        paths = islice(dict.fromkeys((error_path, *own_paths)), MAX_NAMES)
        tokens = ((path, token) for path in paths for token in FILE_TYPES.parse_file(tree, path).tokens)
        uses = ((path, token.line, token.text) for path, token in tokens if pattern.fullmatch(token.text))
        yield from islice(uses, MAX_REFERENCES)


def _select_distinct_errors(build: Build) -> list[Diagnostic]:
    """Return the first error with each message."""
    first_errors = {error.message: error for error in reversed(build.diagnostics)}
    return [error for error in build.diagnostics if first_errors[error.message] is error][:MAX_NAMES]


def _extract_names(error: Diagnostic) -> Iterator[str]:
    for quoted in (error.symbol, *re.findall(r"""['`"]([^'`"]+)['`"]""", error.message)):
        name = get_unqualified_name(quoted.rstrip("*& "))
        if name.isidentifier() and not quoted.startswith("std::") and len(name) > 1:
            yield name


def _add_declarations(excerpts: Excerpts, index: SymbolIndex, name: str) -> None:
    symbols = index.find_symbols(name)
    if any(symbol.kind == "type" and symbol.is_definition for symbol in symbols):
        symbols = [symbol for symbol in symbols if symbol.is_definition or symbol.kind != "type"]
    for symbol in symbols[:4]:
        is_short = symbol.end_line - symbol.line < (MAX_TYPE_LINES if symbol.kind == "type" else MAX_DEFINITION_LINES)
        has_comment = bool(re.match(r"\s*(/[/*]|\*)", excerpts.get_lines(symbol.file)[max(symbol.line - 2, 0)]))
        excerpts.add_lines(symbol.file, symbol.line - has_comment, symbol.end_line if is_short else symbol.line + 6)


def _add_references(excerpts: Excerpts, tree: Tree, name: str) -> bool:
    """Add the lines that mention `name`, unless there are too many. Return whether all of them are shown."""
    matches = tree.search_word(name) if name else []
    references = [match for match in matches if FILE_TYPES.is_code(match.file) or FILE_TYPES.is_manifest(match.file)]
    additions = (excerpts.add_lines(reference.file, reference.line, reference.line) for reference in references)
    return len(references) <= MAX_REFERENCES and all(additions)


def _add_whole_file(excerpts: Excerpts, path: str) -> bool:
    return len(excerpts.get_lines(path)) <= MAX_WHOLE_FILE_LINES and excerpts.add_lines(path, 1, MAX_WHOLE_FILE_LINES)


def _add_enclosing_code(excerpts: Excerpts, file: ParsedFile, line: int, max_lines: int) -> None:
    if _add_whole_file(excerpts, file.path):
        return
    function = file.find_function_on_line(line)
    first, last = (function.line, function.end_line) if function else (line - 6, line + 6)
    if last - first > max_lines or not excerpts.add_lines(file.path, first, last):
        excerpts.add_lines(file.path, line - 6, line + 4)
        excerpts.add_lines(file.path, first, first + 6)


def _find_manifests(tree: Tree, errors: Sequence[Diagnostic]) -> list[str]:
    """Return the manifests in the root and beside the errors whose cause may be in a manifest."""
    errors = [error for error in errors if error.tool != "compiler" or error.kind is DiagnosticKind.UNRESOLVED_IMPORT]
    if not errors:
        return []
    directories = {"", *(posixpath.dirname(error.translation_unit or error.file) for error in errors)}
    paths = [path for path in tree.files if posixpath.dirname(path) in directories and FILE_TYPES.is_manifest(path)]
    # Of files with one stem, such as X, X.in and X.am, the first with a suffix is the template of the others.
    paths.sort(key=lambda path: (-path.count("/"), "." not in posixpath.basename(path), path))
    path_by_stem = {posixpath.splitext(path)[0]: path for path in reversed(paths)}
    return [path for path in paths if path in path_by_stem.values()][:MAX_MANIFESTS]


def _add_manifest(excerpts: Excerpts, path: str) -> None:
    if not _add_whole_file(excerpts, path):
        numbers = [number for number, line in enumerate(excerpts.get_lines(path), 1) if _MANIFEST_ENTRY.search(line)]
        for number in numbers[:MAX_MANIFEST_LINES]:
            excerpts.add_lines(path, number, number)

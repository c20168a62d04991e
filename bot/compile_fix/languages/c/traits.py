"""How C and C++ compilers are called, and what their builds leave behind."""

import posixpath
import re
from collections.abc import Collection, Sequence
from importlib.resources import files

from compile_fix.build_traits import DEPENDENCY_NAME, DEPENDENCY_PATH, BuildTraits, CacheTraits, CommandFiles, Shim
from compile_fix.languages.c.suffixes import SOURCES
from compile_fix.records import Invocation
from compile_fix.source.tree import Tree

_INPUT = re.compile(r"(?i)[^-].*\.(c|cc|cp|cpp|cxx|c\+\+|cppm|ixx|m|mm|s|asm|o|obj|lo|a|so(\.\d+)*)")
_OPTIONS_WITH_VALUE = {"-o", "-MF", "-MT", "-MQ", "-include", "-imacros", "-Xlinker", "-soname", "-I", "-L", "-D", "-x"}
_OPTIONS_WITHOUT_OUTPUT = {"-E", "-M", "-MM", "-fsyntax-only"}
_COMPILER_GLOBS = (
    *("cc", "c++", "emcc", "em++", "*gcc", "g++", "*-g++", "clang", "clang++"),
    *(f"{name}{suffix}" for name in ("*gcc", "*g++", "clang", "clang++") for suffix in ("[0-9]*", "-[0-9]*")),
    *(f"*-{name}-{threads}" for name in ("gcc", "g++") for threads in ("posix", "win32")),
)
_RUN_COMPILER = files(__package__).joinpath("compile.sh").read_text()


def parse_compiler_arguments(argv: Sequence[str]) -> CommandFiles:
    inputs, output = _split_files(argv)
    writes_output = _OPTIONS_WITHOUT_OUTPUT.isdisjoint(argv)
    if writes_output and {"-c", "-S"}.isdisjoint(argv):
        return CommandFiles("link", inputs, output or "a.out")
    stem = posixpath.splitext(posixpath.basename(next(iter(inputs), "")))[0]
    return CommandFiles("compile", inputs, output or f"{stem}.o", writes_output)


def parse_archiver_arguments(argv: Sequence[str]) -> CommandFiles:
    archive, *members = _split_files(argv)[0] or [""]
    return CommandFiles("archive", members, archive)


def _split_files(argv: Sequence[str]) -> tuple[list[str], str]:
    inputs, output = [], ""
    arguments = iter(argv[1:])
    for argument in arguments:
        if argument in _OPTIONS_WITH_VALUE:
            value = next(arguments, "")
            output = value if argument == "-o" else output
        elif argument.startswith("-o"):
            output = argument[2:]
        elif _INPUT.fullmatch(argument):
            inputs.append(argument)
    return inputs, output


def find_stale_sources(tree: Tree, changed_paths: Collection[str], invocations: Sequence[Invocation]) -> set[str]:
    """Return the sources that include one of `changed_paths` and were compiled without a dependency file."""
    untracked = {path for call in invocations if {"-MD", "-MMD"}.isdisjoint(call.argv) for path in call.inputs}
    if not any(path.endswith(SOURCES) for path in untracked):
        return set()
    return find_includers(tree, changed_paths) & untracked


def find_includers(tree: Tree, paths: Collection[str]) -> set[str]:
    """Return `paths` and the files that include one of them, directly or not."""
    includers, pending = set[str](), set(paths)
    while pending:
        includers |= pending
        names = "|".join(sorted({re.sub(r"[^\w-]", ".", posixpath.basename(path)) for path in pending}))
        pending = {match.file for match in tree.search_lines(rf'include\s*["<](.*/)?({names})[">]')} - includers
    return includers


TRAITS = BuildTraits(
    shims=(
        Shim(_COMPILER_GLOBS, _RUN_COMPILER, parse_compiler_arguments),
        Shim(("ar",), parse_arguments=parse_archiver_arguments),
    ),
    # `__has_include` can depend on a file that the preprocessor does not read.
    cache=CacheTraits(
        'cd "$tools/cache/c" && touch filled && pwd',
        lambda changes: all(path.endswith(SOURCES) for path in changes.added_or_deleted),
    ),
    find_stale_sources=find_stale_sources,
    intermediate_globs=("*.o", "*.lo", "*.gch", "*.pch"),
    user_variables=("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH"),
    missing_dependency_patterns=(
        ("header", rf"fatal error: {DEPENDENCY_PATH}: No such file"),
        ("header", rf"fatal error: '{DEPENDENCY_PATH}' file not found"),
        ("library", rf"(?:cannot find|unable to find library) -l{DEPENDENCY_PATH}"),
        ("pkg-config module", rf"^(?!--).*?(?:No package|Package) '{DEPENDENCY_NAME}'(?: found|,? .*not found)"),
        ("pkg-config module", rf"Package {DEPENDENCY_NAME} was not found in the pkg-config"),
    ),
)

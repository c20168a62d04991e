"""Compilers for Linux that reject what the compilers of Windows and macOS reject."""

import re
import shlex
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise

from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.languages.c.suffixes import SOURCES
from compile_fix.languages.c.traits import find_includers
from compile_fix.records import Invocation

MAX_SOURCES = 8
_MINGW_PACKAGE = "g++-mingw-w64-x86-64-win32"
_CLANG_OPTIONS = "-Wno-unknown-warning-option"
# The Windows SDK has a licence to accept, so this uses MinGW's headers, which need Clang's GNU mode.
_CLANG_AS_MSVC_OPTIONS = "--target=x86_64-w64-mingw32 -fms-extensions -D_MSC_VER=1940"
# MinGW has variable-length arrays, `ssize_t` and these POSIX headers, and MSVC does not.
_MSVC_OPTIONS = "-Werror=vla -D_SSIZE_T_DEFINED"
_REMOVE_POSIX = (
    "cd /usr/share/mingw-w64/include && rm -f dirent.h ftw.h getopt.h libgen.h pthread.h sched.h strings.h unistd.h"
    " utime.h sys/file.h sys/param.h sys/time.h"
)
_OPTIONS_WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-include")
_PORTABLE_OPTION = re.compile(rf"{'|'.join(_OPTIONS_WITH_VALUE)}|-std=|-W(?![alp],)")


def list_substitutes(failure: PlatformFailure) -> Iterator[Substitute]:
    if not (calls := _select_calls(failure)):
        return

    def create_script(c_compiler: str, cxx_compiler: str, options: str = "") -> str:
        commands = (
            f"(cd {shlex.quote(call.directory)} && {c_compiler if source.endswith('.c') else cxx_compiler}"
            f" {_select_options(call)} {options} -fsyntax-only {shlex.quote(f'{root}/{source}')}) || status=1\n"
            for source, call in calls.items()
        )
        return f"{''.join(commands)}exit ${{status-0}}"

    root, mingw = failure.recipe.environment.root, ("x86_64-w64-mingw32-gcc-win32", "x86_64-w64-mingw32-g++-win32")
    if failure.platform == "macOS":
        script = create_script("clang", "clang++ -stdlib=libc++", _CLANG_OPTIONS)
        yield Substitute("Clang with libc++", script, packages=("clang", "libc++-dev"))
    elif any(re.fullmatch(r"C\d{4}", error.code) for error in failure.errors):
        clang = "PATH=/usr/bin:$PATH clang"  # it finds MinGW's headers beside the first MinGW compiler on PATH
        script = create_script(clang, f"{clang}++", f"{_CLANG_OPTIONS} {_CLANG_AS_MSVC_OPTIONS} {_MSVC_OPTIONS}")
        setup_script = f'{_REMOVE_POSIX} "$(clang -print-resource-dir)/include/intrin.h"'  # it conflicts with MinGW's
        yield Substitute("Clang as MSVC", script, packages=("clang", _MINGW_PACKAGE), setup_script=setup_script)
        script = create_script(*mingw, _MSVC_OPTIONS)  # for a source whose `_MSC_VER` branches need the real SDK
        yield Substitute("MinGW-w64 as MSVC", script, packages=(_MINGW_PACKAGE,), setup_script=_REMOVE_POSIX)
    else:
        yield Substitute("MinGW-w64", create_script(*mingw), packages=(_MINGW_PACKAGE,))


def _select_calls(failure: PlatformFailure) -> dict[str, Invocation]:
    """Return the sources to compile, each with the Linux call whose options it gets.

    A source that Linux does not compile gets the options of the one with the most similar path.
    """
    calls = {path: call for call in failure.build.invocations for path in call.inputs if path.endswith(SOURCES)}
    paths = [path for error in failure.errors for path in (error.file, error.translation_unit)]
    sources = [path for path in paths if path.endswith(SOURCES) and failure.tree.exists(path)]
    sources += sorted(find_includers(failure.tree, set(paths) - {*sources, ""}) & calls.keys())
    selected = list(dict.fromkeys(sources))[:MAX_SOURCES]
    return {source: calls[path] for source in selected for path in get_close_matches(source, calls, n=1, cutoff=0)}


def _select_options(call: Invocation) -> str:
    """Return the options of `call` that affect the preprocessor, the language and the warnings."""
    pairs = pairwise(call.argv)
    return shlex.join(word for option, word in pairs if _PORTABLE_OPTION.match(word) or option in _OPTIONS_WITH_VALUE)

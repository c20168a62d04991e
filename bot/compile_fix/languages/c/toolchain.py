"""The command lines of C and C++ compilers and related tools."""

import re
from collections.abc import Sequence

from compile_fix.analysis.build_steps import Steps, Workaround, replace_in_scripts
from compile_fix.analysis.commands import CommandKind, CommandRules
from compile_fix.build_systems.cmake.steps import CONFIGURE_COMMAND
from compile_fix.records import Build, DiagnosticKind
from compile_fix.source.tree import Tree

_COMPILER = (
    r"(?:[\w.]+-)*(?:gcc|g\+\+|clang\+\+|clang-cl|clang|icpx|icx|icpc|icc|nvcc|nvc\+\+|emcc|em\+\+|tcc)"
    r"(?:-?\d[\d.]*)?(?:-posix|-win32)?"
)
_COMPILER_ASSIGNMENT = r"""(?:\bCC|\bCXX|CMAKE_(?:C|CXX)_COMPILER)(?::\w+)?=["']?(?:ccache )?([\w/.+-]+)"""

COMMAND_RULES: CommandRules = (
    (r"conan upload|cpp-coveralls ", CommandKind.PUBLISH),
    (r"vcpkg |conan install", CommandKind.INSTALL),
    (r"conan create", CommandKind.COMPILE | CommandKind.TEST),
    (r"xmake (test|dist|coverage)", CommandKind.CHECK),
    (r"(git-|run-)?clang-(format|tidy)\S* |git clang-format|(cppcheck|cpplint|astyle|uncrustify) ", CommandKind.LINT),
    (r"valgrind ", CommandKind.TEST),
    (rf"(conan|pio) (build|run)|(xmake|b2|ndk-build|{_COMPILER}|cc|c\+\+|cxx) ", CommandKind.COMPILE),
    (r"premake\d(\.\w+)? ", CommandKind.CONFIGURE),
)


def find_selected_compiler(step_texts: Sequence[str], matrix_values: Sequence[str]) -> str:
    assigned = [path for text in step_texts for path in re.findall(_COMPILER_ASSIGNMENT, text)]
    names = (path.rpartition("/")[2] for path in (*reversed(assigned), *matrix_values))
    name = next((name for name in names if re.fullmatch(_COMPILER, name)), "gcc")
    return name.replace("clang++", "clang").replace("g++", "gcc")


def _accept_legacy_code(tree: Tree, steps: Steps, build: Build) -> Steps:
    errors, cxx17_pattern = build.diagnostics, r"ISO C\+\+17 does not allow|reference to 'byte' is ambig"
    needs_cxx14 = any(re.search(cxx17_pattern, error.message) for error in errors)
    is_legacy = any(error.warning_option or error.kind is DiagnosticKind.DUPLICATE_SYMBOL for error in errors)
    if not (needs_cxx14 or is_legacy):
        return steps
    compilers = f"CC='cc -w -fpermissive -fcommon' CXX='c++ -w -fpermissive{' -std=gnu++14' * needs_cxx14}'"
    configure_commands = rf"{CONFIGURE_COMMAND}|\bmeson (?!compile)|\.[\w./]*/configure\b"
    configured = replace_in_scripts(steps, configure_commands, rf"{compilers} \g<0>")
    return configured if configured != steps else replace_in_scripts(steps, r"\bmake\b", f"make {compilers}")


WORKAROUNDS = (Workaround("The compiler accepts legacy code, and its warnings are disabled.", _accept_legacy_code),)

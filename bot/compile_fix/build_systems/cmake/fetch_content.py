"""The dependencies that CMake's FetchContent module downloads."""

import re
from shlex import quote

from compile_fix.analysis.dependencies import Dependency, ScriptRunner
from compile_fix.build_systems.package_manager import find_first_path

_DECLARATION = re.compile(r"(?i)\bFetchContent_Declare\s*\(\s*([\w.-]+)([^)]*)")
_VERSION = re.compile(r'\bGIT_TAG\s+"?([^\s"]+)|\bURL\s+\S*?[/_v-](\d+(?:\.\d+)+|[0-9a-f]{40}|\$\{\w+\})')


def parse_dependencies(name: str, text: str) -> set[Dependency]:
    variables = parse_version_variables(text)
    return {
        Dependency(package, re.sub(r"\$\{\w+\}", lambda use: variables.get(use[0], use[0]), match[1] or match[2]))
        for package, arguments in _DECLARATION.findall(re.sub("#.*", "", text))
        if (match := _VERSION.search(arguments))
    }


def parse_version_variables(text: str) -> dict[str, str]:
    return {f"${{{name}}}": value for name, value in re.findall(r'(?im)^\s*set\s*\(\s*(\w+)\s+"?(v?\d[\w.-]*)', text)}


def find_source(dependency: Dependency, run_script: ScriptRunner) -> str | None:
    """The build directory can be anywhere in the repository, and FetchContent converts names to lowercase."""
    pattern = quote(f"*/_deps/{dependency.name.lower()}-src")
    return find_first_path(run_script, f'"$(find . .. -maxdepth 5 -path {pattern} -print -quit 2>/dev/null)"')

"""Python projects, managed by uv, Poetry or pip."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from shlex import join, quote

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, Formatter, LockfileUpdate, ScriptRunner
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update, find_first_path
from compile_fix.build_traits import BuildTraits
from compile_fix.records import DiagnosticKind, Step

_PYTHON = r"(?:python[\d.]* -m )?"
_REQUIREMENT_PATTERN = re.compile(r"\s*([A-Za-z\d][\w.-]*)(?:\[[^\]]*\])?\s*(?:==\s*)?([^;#\\]*)")
_DEVELOPMENT_GROUPS = "dev|tests?|testing|types|typing|typecheck|mypy|pyright"
_REQUIREMENTS_FILE_PATTERN = (
    rf"requirements([-_]({_DEVELOPMENT_GROUPS}))?\.txt|({_DEVELOPMENT_GROUPS})[-_]requirements\.txt"
)
_VENV = ".venv/bin"
# pip's own cache needs the index, so the wheels go to a directory that pip also searches.
_PIP_FETCH_SCRIPT = """python3 -m venv .venv
export PATH="$PWD/.venv/bin:$PATH"
pip config --user set global.find-links ~/.cache/wheelhouse
pip config --user set global.retries 1
pip wheel --wheel-dir ~/.cache/wheelhouse setuptools wheel editables {build} {arguments}"""


class Uv(PackageManager):
    name = "uv"
    display_name = "Python"
    manifest_globs = ("pyproject.toml", "requirements*.txt")
    lockfile_globs = ("uv.lock", "poetry.lock")
    artifact_globs = ("*dist/*.whl",)
    requires_artifacts = False
    programs = ("uvx?", "pip3?", "poetry", "mypy", "pyright", "ruff", "pytest")
    wrapper_programs = ("uvx", "(?:uv|poetry|pdm|pipenv|pipx) run")
    tools_with_output = ("uv",)
    traits = BuildTraits(
        build_directory_markers=("pyvenv.cfg",),
        intermediate_globs=("*.venv/*", "*.mypy_cache/*", "*__pycache__/*"),
    )
    formatters = (
        Formatter(r"ruff format|Would reformat", (".py", ".pyi"), f"PATH={_VENV}:$PATH ruff format"),
        Formatter(r"\bblack\b|would reformat", (".py", ".pyi"), f"PATH={_VENV}:$PATH black"),
    )
    log_triggers = (
        "The lockfile at",
        "No solution found",
        "No matching distribution",
        "Failed to build ",
        "Failed to parse",
        "Run `poetry lock",
    )
    network_failure_patterns = ("Max retries exceeded with url", "error sending request for url")
    error_rules = (
        (
            r"(?:error: )?(?P<message>The lockfile at '(?P<symbol>uv\.lock)' needs to be updated)",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (
            r"(?P<message>pyproject\.toml changed significantly since (?P<symbol>poetry\.lock) .*)",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (r"(?:\W|error)*(?P<message>No solution found when resolving.*)", DiagnosticKind.BUILD_CONFIG),
        (
            r"ERROR: (?P<message>No matching distribution found for (?P<symbol>[\w.-]+).*)",
            DiagnosticKind.MISSING_DEPENDENCY,
        ),
        (r"error: (?P<message>Failed to parse:? '(?P<file>[^']+\.(?:toml|lock))')", DiagnosticKind.BUILD_CONFIG),
        (r"(?:\W|error|ERROR)*(?P<message>Failed to build .+)", DiagnosticKind.COMMAND_FAILED),
    )
    command_rules = (
        (rf"(uv|poetry|pdm|hatch) publish|{_PYTHON}twine upload", CommandKind.PUBLISH),
        (rf"{_PYTHON}pip3? install (-\S+ )*\. |python[\d.]* (setup.py (build|install)|-m build )", CommandKind.COMPILE),
        (r"(uv|poetry|pdm|hatch) build", CommandKind.COMPILE),
        (rf"{_PYTHON}(ruff|black|isort|flake8|pylint|bandit) |uv lock --(check|locked)", CommandKind.LINT),
        (rf"{_PYTHON}(pip3?|pipx|conda) |uv (sync|pip|venv|lock|python|tool install) ", CommandKind.INSTALL),
        (r"(poetry|pdm|pipenv) (install|sync)", CommandKind.INSTALL),
        (rf"{_PYTHON}(pytest|unittest|tox|nox|coverage) ", CommandKind.TEST),
    )

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        """Run the configured type checker, and otherwise build a wheel."""
        project, checker = directory.read_text("pyproject.toml"), _find_type_checker(directory)
        arguments = _find_mypy_arguments(directory) if checker == "mypy" else ""
        if checker and "uv.lock" in directory.names:
            extra = "" if f'name = "{checker}"' in directory.read_text("uv.lock") else f" --with {checker}"
            yield directory.create_build(
                self.name, "uv sync --locked --all-extras --all-groups", f"uv run --no-sync{extra} {checker}{arguments}"
            )
        elif checker:
            install = f"{_VENV}/pip install {checker} {' '.join(_list_pip_arguments(directory))}".strip()
            check = f'PATH="$PWD/{_VENV}:$PATH" {checker}{arguments}'
            yield directory.create_build(self.name, "python3 -m venv .venv", install, check)
        elif "uv.lock" in directory.names and "[build-system]" in project:
            yield directory.create_build(self.name, "uv sync --locked", "uv build --wheel")
        elif "[build-system]" in project or "setup.py" in directory.names:
            build_wheel = f"{_VENV}/pip wheel --no-deps --wheel-dir dist ."
            yield directory.create_build(self.name, "python3 -m venv .venv", build_wheel)

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        if "uv.lock" in directory.names:
            return self.create_fetch_step(directory, "uv sync --all-extras --all-groups || uv sync")
        if not any(self.detect_build_steps(directory)):
            return None
        arguments = " ".join([_find_type_checker(directory), *_list_pip_arguments(directory)]).replace("-e .", ".")
        manifest = directory.read_text("pyproject.toml")
        match = re.search(r"(?ms)^\[build-system\].*?^requires *= *\[(.*?)\]\s*$", manifest)
        requirements = join(item for _, item in re.findall(r"""(["'])(.+?)\1""", match[1] if match else ""))
        return self.create_fetch_step(directory, _PIP_FETCH_SCRIPT.format(build=requirements, arguments=arguments))

    def list_install_steps(self, directory: SourceDirectory, job_steps: Sequence[Step]) -> Sequence[Step]:
        """Only the job's own steps know the environment into which pip installs. A wheel runs no code."""
        if "uv.lock" in directory.names:
            command = "uv sync --no-build --no-install-workspace --inexact"
            return [Step(script=f"{command} --all-extras --all-groups || {command}", directory=str(directory.path))]
        steps = (step for step in job_steps if step.phase == "setup" and re.search("pip3? install", step.script))
        return [step.replace(env=step.env | {"PIP_ONLY_BINARY": ":all:", "UV_NO_BUILD": "1"}) for step in steps]

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        if "uv.lock" in directory.names:
            return create_lockfile_update(directory, "uv lock --no-build", "uv.lock")
        return None  # `poetry lock` can run the build backends of dependencies

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        if name.endswith(".lock"):
            yield from ((package["name"], package.get("version", "")) for package in tomllib.loads(text)["package"])
            return
        requirements = text.splitlines()
        if name == "pyproject.toml":
            requirements = _list_project_requirements(text, ".*")
        for match in filter(None, map(_REQUIREMENT_PATTERN.match, requirements)):
            yield re.sub(r"[-_.]+", "-", match[1]).lower(), match[2].strip()

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        """The import name can differ from the distribution's name, so it comes from the installed file list."""
        code = (
            "import collections, importlib.metadata as metadata, sys; package = metadata.distribution(sys.argv[1]); "
            "roots = collections.Counter(file.parts[0] for file in package.files if file.suffix in ('.py', '.pyi')); "
            "print(package.locate_file(roots.most_common(1)[0][0]))"
        )
        call = f"PATH={_VENV}:$PATH python3 -I -c {quote(code)} {quote(dependency.name)} 2>/dev/null"
        return find_first_path(run_script, f'"$({call})"')


def _read_configuration(directory: SourceDirectory) -> str:
    return "\n".join(map(directory.read_text, ("pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg")))


def _find_type_checker(directory: SourceDirectory) -> str:
    if match := re.search(r"(?m)^\[(?:tool\.)?(mypy|pyright)\b", _read_configuration(directory)):
        return match[1]
    return "pyright" if "pyrightconfig.json" in directory.names else ""


def _read_sections(text: str, name_pattern: str) -> str:
    return "\n".join(re.findall(rf"(?ms)^\[(?:{name_pattern})\](.*?)(?=^\[|\Z)", text))


def _find_mypy_arguments(directory: SourceDirectory) -> str:
    """Prefer the paths in tox's mypy command, then those in mypy's configuration, then the whole directory."""
    tox_configuration = directory.read_text("tox.ini")
    if match := re.search(r"(?m)^(?:commands *=)?[ \t]+mypy((?: [\w./-][\w./=-]*)+)\s*$", tox_configuration):
        # A bare name that follows no option is a path, and mypy stops if one is absent.
        words = re.finditer(r" -\S+(?: \w\S*)?| (\w+)(?!\S)| \S+", match[1])
        return "".join(word[0] for word in words if word[1] in (None, *directory.names)) or " ."
    options = _read_sections(_read_configuration(directory), r"mypy|tool\.mypy")
    return "" if re.search(r"(?m)^(files|packages|modules) *=", options) else " ."


def _list_project_requirements(pyproject: str, group_pattern: str) -> list[str]:
    """Return the project's dependencies, and those of the extras and dependency groups that match `group_pattern`."""
    document = tomllib.loads(pyproject)
    project = document.get("project", {})
    groups = [*project.get("optional-dependencies", {}).items(), *document.get("dependency-groups", {}).items()]
    items = (item for name, group in groups if re.fullmatch(group_pattern, name) for item in group)
    return [item for item in (*project.get("dependencies", []), *items) if isinstance(item, str)]


def _list_pip_arguments(directory: SourceDirectory) -> list[str]:
    """Include the requirements of the tests, which a type checker also reads."""
    project = directory.read_text("pyproject.toml")
    files = sorted(name for name in directory.names if re.fullmatch(_REQUIREMENTS_FILE_PATTERN, name))
    tox = _read_sections(directory.read_text("tox.ini"), rf"testenv(?::(?:{_DEVELOPMENT_GROUPS}))?")
    lines = "\n".join(re.findall(r"(?m)^deps *=(.*(?:\n[ \t].*)*)", tox))
    requirements = re.findall(r"(?m)^[ \t]*(\w[\w.,<>=~!\[\] -]*?)\s*$", lines)
    with suppress(tomllib.TOMLDecodeError):  # the build reports it
        requirements += _list_project_requirements(project, _DEVELOPMENT_GROUPS)
    is_package = "setup.py" in directory.names or "[build-system]" in project
    return [*(f"-r {name}" for name in files), *map(quote, dict.fromkeys(requirements)), *["-e ."] * is_package]

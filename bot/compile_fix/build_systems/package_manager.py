"""The common implementation of build systems that also manage dependencies."""

from collections.abc import Iterable, Sequence
from shlex import quote

from compile_fix.analysis.build_steps import SourceDirectory
from compile_fix.analysis.dependencies import Dependency, LockfileUpdate, ScriptRunner
from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import join_lines, match_diagnostic
from compile_fix.protocols import BuildSystem
from compile_fix.records import Diagnostic, DiagnosticKind, Step

MAX_DETAIL_LINES = 8


class PackageManager(BuildSystem):
    manages_packages = True
    error_rules: Sequence[tuple[str, DiagnosticKind]] = ()  # patterns for `match_diagnostic`; the first match decides

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        for pattern, kind in self.error_rules:
            if error := match_diagnostic(line, self.name, [pattern], kind):
                return error.replace(text=join_lines(line.text, *line.read_next(MAX_DETAIL_LINES)))
        return None

    def is_task_failure(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.tool == self.name and diagnostic.kind is DiagnosticKind.COMMAND_FAILED

    def parse_dependencies(self, name: str, text: str) -> set[Dependency]:
        try:
            versions = self.read_versions(name, text.removeprefix("\ufeff"))
            return {Dependency(str(package), str(version)) for package, version in versions}
        except ValueError, LookupError, TypeError, AttributeError, SyntaxError:  # the file is malformed
            return set()

    def read_versions(self, name: str, text: str) -> Iterable[tuple[str, str]]:
        """Yield the package names and versions in the manifest or lockfile called `name`."""
        return ()

    def create_fetch_step(self, directory: SourceDirectory, script: str) -> Step:
        """Run `script` in a copy of the source, so that it fills the caches but cannot repair a stale lockfile."""
        preamble = 'copy=$(mktemp -d)\ntrap \'rm -rf "$copy"\' EXIT\ncp -a . "$copy"\n'
        return Step(
            name=f"fetch {self.display_name} dependencies",
            script=f'{preamble}cd "$copy"/{quote(str(directory.path))}\n{script}',
            phase="setup",
            continue_on_error=True,  # the build reports the cause
        )

    def list_install_steps(self, directory: SourceDirectory, job_steps: Sequence[Step]) -> Sequence[Step]:
        """Most tools build from their cache, so filling it suffices."""
        return [step] if (step := self.get_fetch_step(directory)) else []


def create_lockfile_update(directory: SourceDirectory, script: str, *output_globs: str) -> LockfileUpdate:
    return LockfileUpdate(Step(name="update the lockfile", script=script, directory=str(directory.path)), output_globs)


def find_first_path(run_script: ScriptRunner, *patterns: str) -> str | None:
    """Return the absolute form of the first existing path among the shell words `patterns`."""
    script = f'for path in {" ".join(patterns)}; do [ ! -e "$path" ] || exec realpath -- "$path"; done'
    return next((line for line in run_script(script).splitlines() if line.startswith("/")), None)


def format_wrapper_call(wrapper: str, program: str) -> str:
    """Return the shell words that run the `wrapper` script of the nearest parent directory, or else `program`."""
    script = f"for parent in . .. ../.. ../../..; do [ ! -f $parent/{wrapper} ] || exec echo sh $parent/{wrapper}; done"
    return f"$({script}; echo {program})"

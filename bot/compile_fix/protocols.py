"""The interfaces between the core and the code that knows a language or a build tool.

An implementation subclasses its protocol explicitly to inherit the defaults, and is listed in `registry.py`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from compile_fix.build_traits import BuildTraits
from compile_fix.records import Build, Diagnostic, Finding, Step

if TYPE_CHECKING:
    from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory, Workaround
    from compile_fix.analysis.commands import Command, CommandKind, CommandRules
    from compile_fix.analysis.dependencies import (
        ApiDump,
        Dependency,
        Formatter,
        InstalledPackage,
        LockfileUpdate,
        ScriptRunner,
    )
    from compile_fix.analysis.fix_context import BuildWorkspace, Fix, FixContext
    from compile_fix.analysis.guard_context import GuardContext
    from compile_fix.analysis.imports import ImportResolver
    from compile_fix.analysis.log import DirectoryChange, LogLine
    from compile_fix.analysis.parsed_file import ParsedFile
    from compile_fix.analysis.substitutes import PlatformFailure, Substitute


class Fixer(Protocol):
    """A module that repairs one kind of build failure without a model."""

    NAME: str  # stored in trajectories

    def propose_fixes(self, context: FixContext) -> Iterator[Fix]: ...


class Guard(Protocol):
    """A module that detects one kind of fake fix without a model."""

    NAME: str  # stored in trajectories as `Finding.guard`

    def check_patch(self, context: GuardContext) -> Iterator[Finding]: ...


class Plugin(Protocol):
    """The members that languages and build systems have in common."""

    name: str  # a lowercase identifier
    display_name: str
    traits: BuildTraits = BuildTraits()

    # Regular expressions that select the log lines to parse. Each must start with a literal character, and each
    # distinct first character costs one pass over the log, so prefer ": ", with a lookbehind if necessary.
    log_triggers: Sequence[str] = ()
    diagnostic_line_count: int = 1  # how many lines must be equal for two messages to be duplicates

    # Regular expressions for output that shows a failure other than a build failure.
    test_failure_patterns: Sequence[str] = ()
    format_failure_patterns: Sequence[str] = ()  # matched against `Diagnostic.message`
    network_failure_patterns: Sequence[str] = ()
    resource_failure_patterns: Sequence[str] = ()

    command_rules: CommandRules = ()  # matched against the start of `f"{command} "`
    documented_command_rules: CommandRules = ()  # the only commands that may be taken from a project's documentation
    wrapper_programs: Sequence[str] = ()  # regular expressions for one or two words that run the command after them

    formatters: Sequence[Formatter] = ()
    workarounds: Sequence[Workaround] = ()  # changes that `compile-fix build` may make to a failed build's steps

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        """Return the error that starts on `line`, with its `kind` and `code` set."""
        return None

    def parse_nonfatal_diagnostic(self, line: LogLine) -> Diagnostic | None:
        """Return an error that a build can survive, such as a missing program. These are listed after the others."""
        return None

    def parse_fallback_diagnostic(self, line: LogLine) -> Diagnostic | None:
        """Return a vague error. Only the first is reported, and only if the log has no other kind of error."""
        return None

    def classify_command(self, command: Command) -> CommandKind | None:
        """Return None if `command` does not run one of this plugin's programs."""
        return next((kind for pattern, kind in self.command_rules if re.match(pattern, f"{command} ")), None)

    def load_fixers(self) -> Sequence[Fixer]:
        """Import and return this plugin's own fixers. Earlier fixers have priority for a diagnostic."""
        return ()

    def load_guards(self) -> Sequence[Guard]:
        """Import and return this plugin's own guards."""
        return ()


class Language(Plugin, Protocol):
    source_suffixes: tuple[str, ...]
    interface_suffixes: tuple[str, ...] = ()  # of files that declare a package's whole API without its implementation
    import_term: str = "import"  # for titles
    boilerplate_note_prefixes: tuple[str, ...] = ()  # of notes that reports omit
    instantiation_note_suffixes: tuple[str, ...] = ()  # of notes that locate the use of generic code
    use_site_note_phrases: tuple[str, ...] = ()  # of notes whose line shares the error, as the use of a macro does

    def parse_warning(self, line: LogLine) -> Diagnostic | None:
        """Return the warning that starts on `line`, which contains ": warning"."""
        return None

    def format_diagnostic_label(self, diagnostic: Diagnostic) -> str:
        """Return the option or code to show after the message, or "" if `diagnostic` is not from this language."""
        return ""

    def parse_source(self, path: str, data: bytes) -> ParsedFile: ...

    def load_import_resolver(self) -> ImportResolver | None:
        """Import and return what the shared fixers need to add and update this language's imports."""
        return None

    def is_compilation_unit(self, path: str) -> bool:
        """Return False for a source file that is only included by others, such as a header."""
        return True

    def find_system_packages(
        self, paths: Sequence[str], build: Build, workspace: BuildWorkspace
    ) -> Iterator[InstalledPackage]:
        """Yield the packages that the source files `paths` use and that no manifest declares."""
        yield from ()

    def lint_sources(self, paths: Collection[str], build: Build, workspace: BuildWorkspace) -> str:
        """Return the compiler's output for `paths` with more warnings than the successful `build` enables."""
        return ""

    def get_api_dump(self, path: str) -> ApiDump | None:
        """Return None unless the sandbox path `path` is a compiled package of this language."""
        return None

    def list_substitutes(self, failure: PlatformFailure) -> Iterator[Substitute]:
        """Yield the checks on Linux that may show the errors of another platform, the most faithful first."""
        yield from ()

    def find_selected_compiler(self, step_texts: Sequence[str], matrix_values: Sequence[str]) -> str:
        """Return the compiler that a job selects. Each step text holds `NAME=value` lines and the script."""
        return ""

    def get_compiler_packages(self, compiler: str) -> tuple[str, ...]:
        """Return the apt packages that provide `compiler`, if the stock image lacks it."""
        return ()

    def mentions_non_default_compiler(self, text: str) -> bool:
        return False


class BuildSystem(Plugin, Protocol):
    manifest_globs: tuple[str, ...] = ()  # matched against file names
    lockfile_globs: tuple[str, ...] = ()
    artifact_globs: Sequence[str] = ()  # paths of the outputs other than native executables and libraries
    manages_packages: bool = False
    downloads_in_job: bool = False  # only the job's own steps can download this tool's dependencies
    requires_artifacts: bool = True  # False if a build can be a check that writes nothing
    probe_path_patterns: Sequence[str] = ()  # for the source files of configuration checks, whose errors are expected
    tools_with_output: Sequence[str] = ()  # values of `Diagnostic.tool` for which reports show a multi-line `text`

    programs: Sequence[str] = ()  # regular expressions for the program names that show that a script uses this tool
    programs_with_verbose_option: Sequence[str] = ()  # for other programs, a lone `-v` prints the version
    directory_options: Sequence[str] = ()  # regular expressions for the text before a directory argument
    default_command_words: Sequence[str] = ()  # words that do not distinguish a command from the detected one
    generated_systems: Sequence[str] = ()  # the names of the systems whose manifests this one writes in the source tree
    apt_packages: Sequence[str] = ()  # those that the stock image may lack

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        """Yield the ways to build `directory` with this tool, best first."""
        yield from ()

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        """Return a set-up step that downloads the dependencies of `directory` to a cache, and changes no source."""
        return None

    def list_install_steps(self, directory: SourceDirectory, job_steps: Sequence[Step]) -> Sequence[Step]:
        """Return the steps that install the dependencies of `directory` where the job does, without install scripts."""
        return ()

    def restrict_fetch_step(self, step: Step, commands: str) -> Step:
        """Return the fetch `step` without the downloads that a recipe with `commands` does not need."""
        return step

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        """Return the least change that makes the lockfiles of `directory` match the manifests, without install scripts.

        `names` holds the symbols of the `STALE_LOCKFILE` errors.
        """
        return None

    def parse_dependencies(self, name: str, text: str) -> set[Dependency]:
        """Return the dependencies in the manifest or lockfile with the file name `name`, or none if it is malformed."""
        return set()

    def parse_version_variables(self, text: str) -> dict[str, str]:
        """Return the variables that a manifest passes to others, by the text that refers to each."""
        return {}

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        """Return the absolute sandbox path of the directory, file or archive that contains an installed dependency."""
        return None

    def parse_directory_change(self, text: str) -> DirectoryChange | None:
        """Parse a log line that changes the directory to which later paths are relative."""
        return None

    def is_follow_up_error(self, diagnostic: Diagnostic) -> bool:
        """Return whether a compiler or linker error in the same log would explain `diagnostic`."""
        return False

    def has_only_test_failures(self, log: str) -> bool:
        """Return whether a goal that builds and tests reached every module, and reports failed tests in `log`."""
        return False

    def is_task_failure(self, diagnostic: Diagnostic) -> bool:
        """Return whether `diagnostic` reports only that a task failed, which may be a linter or a deployment."""
        return False

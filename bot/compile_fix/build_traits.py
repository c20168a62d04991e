"""What a language or a build system declares about its builds, so that the workspace can run and observe them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from compile_fix.records import Invocation

if TYPE_CHECKING:
    from compile_fix.source.tree import Tree

# A "package" is named in free text, and may be any of the others.
type DependencyKind = Literal[
    "header", "library", "pkg-config module", "m4 macro", "program", "Python module", "Perl module", "package"
]
type DependencyPatterns = tuple[tuple[DependencyKind, str], ...]  # the one group of each pattern is the name

DEPENDENCY_NAME = r"([A-Za-z][\w+.-]*[\w+]|[A-Za-z])"
DEPENDENCY_PATH = r"(\w[\w+./-]*)"


class CommandFiles(NamedTuple):
    """The files of one command, as its arguments name them."""

    kind: Literal["compile", "link", "archive"]
    inputs: list[str]
    output: str
    writes_output: bool = True


@dataclass(frozen=True)
class Shim:
    """Programs that get a wrapper on the sandbox's PATH, which records each call."""

    globs: tuple[str, ...]  # shell patterns for the programs' names
    command: str = '"$real" "$@"'  # runs the real program; `$name` is its name, and `$tools` as in `CacheTraits`
    # Without this function the program is a driver, such as Make: repeating its top-level calls resumes a build.
    parse_arguments: Callable[[Sequence[str]], CommandFiles] | None = None
    is_recorded: bool = True


@dataclass(frozen=True)
class SourceChanges:
    """How a tree differs from the unpatched source, which filled the build cache."""

    tree: Tree

    @property
    def added_or_deleted(self) -> list[str]:
        return [path for path, file in self.tree.edits.items() if not file or path not in self.tree.base.files]

    def modifies_only(self, *suffixes: str) -> bool:
        return not self.added_or_deleted and all(path.endswith(suffixes) for path in self.tree.edits)


@dataclass(frozen=True)
class CacheTraits:
    """A tool's cache. The scripts run in the source root, where `$tools` is a directory outside the source."""

    list_script: str  # prints the absolute paths of the cache's directories
    is_reusable: Callable[[SourceChanges], bool]  # false if a change could be an input that the cache's keys omit
    # Returns a script that runs after the directories, which are its arguments, have been restored.
    create_invalidation_script: Callable[[SourceChanges], str] | None = None


@dataclass(frozen=True)
class BuildTraits:
    shims: tuple[Shim, ...] = ()
    cache: CacheTraits | None = None
    driver_commands: tuple[str, ...] = ()  # patterns for the commands of a script that run a driver
    probe_patterns: tuple[str, ...] = ()  # patterns for the commands and files of configuration checks
    tracks_manifests: bool = False  # repeating the driver applies an edit of this plugin's manifests
    # Returns the compiled sources that depend on changed paths, if the build does not track that itself.
    find_stale_sources: Callable[[Tree, Collection[str], Sequence[Invocation]], set[str]] | None = None

    build_directory_markers: tuple[str, ...] = ()  # names of files that only a build directory contains
    project_files: tuple[str, ...] = ()  # names of manifests that a build directory never contains
    intermediate_globs: tuple[str, ...] = ()  # paths of files that would let a later build skip work
    distributed_globs: tuple[str, ...] = ()  # names of generated files that source archives contain

    env: tuple[tuple[str, str], ...] = ()  # default variables for every step
    user_variables: tuple[str, ...] = ()  # passed from the user's environment to a build of their own checkout
    missing_dependency_patterns: DependencyPatterns = ()  # messages that name a missing dependency
    failed_check_patterns: DependencyPatterns = ()  # configuration checks that failed, perhaps harmlessly

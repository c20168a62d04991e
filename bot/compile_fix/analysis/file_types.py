"""The one table of file types. Suffixes and globs come from the registered languages and build systems."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from compile_fix.analysis.masking import MAX_UNMASKED_BYTES, Focus, mask_distant_lines
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.protocols import BuildSystem, Language
from compile_fix.source.tree import Tree

# Directories that contain tests, examples, documentation or bundled projects.
AUXILIARY_DIRECTORY_PATTERN = re.compile(
    r"\..*|(unit_?)?test(s|ing|suite)?|t|examples?|samples?|demos?|docs?|man|po|bench(marks?)?|fuzz\w*|contrib|debian"
    r"|(third|3rd)[-_]?party|vendor(ed)?|extern(als?)?|deps|subprojects|node_modules|packaging|old",
    re.IGNORECASE,
)
OTHER_PLATFORM_PATTERN = re.compile(
    r"(?<![a-z])(win(dows|ce)?|w32|msvc|mingw|cygwin|vs|(ms)?dos|os2|os400|mac(os)?|osx|darwin|xcode|ios|android|amiga"
    r"|atari|vms|beos|qnx|watcom|wasm|emscripten|arm|aarch|cross)(?![a-z])",
    re.IGNORECASE,
)
_DOCUMENTATION_PATTERN = re.compile(
    r"\.(md|rst|adoc|texi|html|pot?|man|\d)$|(^|/)(README|NEWS|CHANGE(S|LOG)|AUTHORS|TODO|NOTES|LICENSE)(\.txt)?$",
    re.IGNORECASE,
)
_TEST_PATTERN = re.compile(
    r"(^|[/_.-])(unit_?)?(test(s|ing|suite)?|specs?)([/_.-]|\d)|(^|/)t/|[a-z]Tests?\.|(^|/)[Tt]est"
)
_TEST_DOUBLE_PATTERN = re.compile(r"(?<![a-z])(mock|fake|stub|dummy)s?(?![a-z])", re.IGNORECASE)


def get_file_stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def is_documentation(path: str) -> bool:
    return bool(_DOCUMENTATION_PATTERN.search(path))


def is_test_file(path: str) -> bool:
    return bool(_TEST_PATTERN.search(path))


def is_test_double(path: str) -> bool:
    return bool(_TEST_DOUBLE_PATTERN.search(path))


def is_auxiliary_path(path: str) -> bool:
    """Return whether `path` belongs to a test, an example, a bundled project or another platform."""
    directories = set(PurePosixPath(path).parts[:-1]) - {".libs"}  # libtool writes the main outputs there
    in_auxiliary_directory = any(map(AUXILIARY_DIRECTORY_PATTERN.fullmatch, directories))
    return in_auxiliary_directory or is_test_file(path) or bool(OTHER_PLATFORM_PATTERN.search(path))


class FileTypes:
    """Maps paths to languages and build systems. `registry.FILE_TYPES` is the instance that knows all of them."""

    def __init__(self, languages: Sequence[Language], build_systems: Sequence[BuildSystem]) -> None:
        self._languages = languages
        self._manifest_patterns = [(system, _compile_globs(system.manifest_globs)) for system in build_systems]
        self._lockfile_pattern = _compile_globs(glob for system in build_systems for glob in system.lockfile_globs)
        self._package_patterns = [
            (system, _compile_globs((*system.manifest_globs, *system.lockfile_globs)))
            for system in build_systems
            if system.manages_packages
        ]
        self._parse_cached = lru_cache(maxsize=1024)(self._parse_whole)
        self._parse_masked_cached = lru_cache(maxsize=2)(self._parse_masked)
        traits = [plugin.traits for plugin in (*languages, *build_systems)]
        self._intermediate_pattern = _compile_globs(glob for item in traits for glob in item.intermediate_globs)
        self._distributed_pattern = _compile_globs(glob for item in traits for glob in item.distributed_globs)
        # git pathspecs
        self.code_globs = tuple(f"*{suffix}" for language in languages for suffix in language.source_suffixes)
        self.manifest_globs = tuple(f"*{glob}" for system in build_systems for glob in system.manifest_globs)

    def find_language(self, path: str) -> Language | None:
        return next((language for language in self._languages if path.endswith(language.source_suffixes)), None)

    def find_build_system(self, path: str) -> BuildSystem | None:
        name = path.rpartition("/")[2]
        return next((system for system, pattern in self._manifest_patterns if pattern.match(name)), None)

    def find_package_manager(self, path: str) -> BuildSystem | None:
        """Return the package manager of which `path` is a manifest or a lockfile."""
        name = path.rpartition("/")[2]
        return next((system for system, pattern in self._package_patterns if pattern.match(name)), None)

    def is_lockfile(self, path: str) -> bool:
        return bool(self._lockfile_pattern.match(path.rpartition("/")[2]))

    def is_vendored(self, path: str) -> bool:
        return "/vendor/" in f"/{path}"

    def is_managed(self, path: str) -> bool:
        """Return whether a package manager writes `path`."""
        return self.is_lockfile(path) or self.is_vendored(path)

    def is_code(self, path: str) -> bool:
        return self.find_language(path) is not None

    def is_compilation_unit(self, path: str) -> bool:
        language = self.find_language(path)
        return language is not None and language.is_compilation_unit(path)

    def is_manifest(self, path: str) -> bool:
        return self.find_build_system(path) is not None

    def is_intermediate(self, path: str) -> bool:
        return bool(self._intermediate_pattern.match(path))

    def is_distributed(self, path: str) -> bool:
        """Return whether `path` is a generated build file that source archives contain."""
        return bool(self._distributed_pattern.match(path.rpartition("/")[2]))

    def is_build_file(self, path: str) -> bool:
        """Return whether `path` can control the build: it is a manifest, or neither code nor documentation."""
        return self.is_manifest(path) or not (self.is_code(path) or is_documentation(path))

    def parse_file(self, tree: Tree, path: str, focus: Focus | None = None) -> ParsedFile:
        """Parse `path` in `tree`. A missing file is parsed as an empty one."""
        return self.parse_source(path, tree.read_bytes(path) if tree.exists(path) else b"", focus)

    def parse_source(self, path: str, data: bytes, focus: Focus | None = None) -> ParsedFile:
        return self.parse_versions(path, data, data, focus)[1]

    def parse_versions(self, path: str, old: bytes, new: bytes, focus: Focus | None = None) -> list[ParsedFile]:
        """Parse two versions of `path`. Of a large file, only the differences and `focus` are parsed."""
        if max(len(old), len(new)) <= MAX_UNMASKED_BYTES:
            return [self._parse_cached(path, data) for data in (old, new)]
        return self._parse_masked_cached(path, old, new, focus or Focus())

    def _parse_masked(self, path: str, old: bytes, new: bytes, focus: Focus) -> list[ParsedFile]:
        versions = zip((old, new), mask_distant_lines(old, new, focus), strict=True)
        return [replace(self._parse_whole(path, data), masked=masked) for data, masked in versions]

    def _parse_whole(self, path: str, data: bytes) -> ParsedFile:
        language = self.find_language(path)
        return language.parse_source(path, data) if language else ParsedFile(path, data)


def _compile_globs(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")

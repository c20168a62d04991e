"""Cargo."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from shlex import quote

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, Formatter, LockfileUpdate, ScriptRunner
from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import match_diagnostic
from compile_fix.build_systems.cargo_cache import CACHE
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update
from compile_fix.build_traits import BuildTraits, Shim
from compile_fix.records import Diagnostic, DiagnosticKind, Step

_CARGO = r"(?:cargo|cross)(?: \+\S+| -\S+)*"
_ERROR_KINDS = {  # by the pattern of a message; the first match decides
    r".*lock file (?P<file>.*?(?P<symbol>Cargo\.lock)) .*--(?:locked|frozen) .*": DiagnosticKind.STALE_LOCKFILE,
    r"no matching package (?:named '(?P<symbol>[^']+)' )?found": DiagnosticKind.MISSING_DEPENDENCY,
    r"failed to select a version for (?:the requirement )?'(?P<symbol>[\w-]+).*": DiagnosticKind.BUILD_CONFIG,
    r"failed to parse (?:manifest|lock file) at:? '?(?P<file>[^']+).*": DiagnosticKind.BUILD_CONFIG,
    r"(failed to (load manifest|get ')|cyclic package|none of the selected packages).*": DiagnosticKind.BUILD_CONFIG,
    r"rustc \S+ is not supported by .*|package .* requires rustc .*": DiagnosticKind.LANGUAGE_LEVEL,
    r"failed to run custom build command for '(?P<symbol>[\w-]+).*": DiagnosticKind.BUILD_CONFIG,
    r"could not compile '(?P<symbol>[\w-]+).*": DiagnosticKind.COMMAND_FAILED,
}
# `--keep-going` is stable from Cargo 1.74, and must not be repeated.
_SHIM_COMMAND = """case "$1: $* " in
*" --keep-going "*) ;;
build:* | check:* | clippy:*)
    if "$real" build --help 2>/dev/null | grep -e --keep-going | grep -qv unstable; then
        subcommand=$1; shift; set -- "$subcommand" --keep-going "$@"
    fi ;;
esac
"$real" "$@\""""


class Cargo(PackageManager):
    name = "cargo"
    display_name = "Cargo"
    manifest_globs = ("Cargo.toml",)
    lockfile_globs = ("Cargo.lock",)
    artifact_globs = ("*target/*/lib*.rlib",)
    programs = ("cargo",)
    tools_with_output = ("cargo",)
    traits = BuildTraits(
        shims=(Shim(("cargo",), _SHIM_COMMAND),),
        cache=CACHE,
        driver_commands=("cargo",),
        build_directory_markers=("CACHEDIR.TAG", ".rustc_info.json"),
        intermediate_globs=tuple(f"*target/*/{name}/*" for name in ("deps", "build", "incremental", ".fingerprint")),
        user_variables=("RUSTFLAGS", "RUSTUP_TOOLCHAIN"),
    )
    # Only Cargo knows each crate's edition. It formats every file, whichever paths follow.
    formatters = (Formatter(r"cargo (\+\S+ )?fmt|rustfmt|Diff in ", (".rs",), "cargo fmt --all; :"),)
    log_triggers = (": (?<=error: )",)
    test_failure_patterns = ("test result: FAILED", "error: (?:doc)?test failed")
    network_failure_patterns = ("failed to download from", "spurious network error")
    error_rules = tuple((f"error: (?P<message>{pattern})", kind) for pattern, kind in _ERROR_KINDS.items())
    command_rules = (
        (rf"{_CARGO} (publish|release) ", CommandKind.PUBLISH),
        (rf"{_CARGO} (install|binstall|fetch|update|vendor|generate-lockfile) |rustup ", CommandKind.INSTALL),
        (rf"{_CARGO} (fmt|audit|deny|machete|sort) |rustfmt ", CommandKind.LINT),
        (rf"{_CARGO} (test|bench) .*--no-run ", CommandKind.COMPILE),
        (rf"{_CARGO} (hack .*)?(test|t|bench|run|nextest|miri|llvm-cov|tarpaulin) ", CommandKind.CHECK),
        (rf"{_CARGO} (hack .*)?(build|b|check|c|clippy|doc|rustc|package) ", CommandKind.COMPILE),
        (rf"{_CARGO} (hack .*)?(zigbuild|docs-rs|fuzz (check|build)) ", CommandKind.COMPILE),
    )
    documented_command_rules = (("cargo build", CommandKind.COMPILE),)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        """A syntax error in a manifest has the compiler's format, with its location on the next line."""
        location = re.match(r" *--> (.*Cargo\.toml):(\d{1,9})", next(line.read_next(1), ""))
        error = location and match_diagnostic(line, self.name, ["error: (?P<message>.+)"], DiagnosticKind.BUILD_CONFIG)
        if location and error:
            return error.replace(file=location[1], line=int(location[2]))
        return super().parse_diagnostic(line)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if "Cargo.toml" in directory.names:
            locked = " --locked" if "Cargo.lock" in directory.names else ""
            # `--all-targets` would include benchmarks, which often need the nightly compiler.
            commands = f"cargo build --workspace{locked}", f"cargo test --workspace --no-run{locked}"
            yield directory.create_build(self.name, *commands)

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        return self.create_fetch_step(directory, "cargo fetch") if "Cargo.toml" in directory.names else None

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        if "Cargo.lock" not in directory.names:
            return None
        return create_lockfile_update(directory, "cargo update --workspace", "Cargo.lock")

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        document = tomllib.loads(text)
        if name == "Cargo.lock":
            yield from ((package["name"], package["version"]) for package in document["package"])
            return
        for table in (document, document.get("workspace", {}), *document.get("target", {}).values()):
            for section in ("dependencies", "dev-dependencies", "build-dependencies"):
                for key, value in table.get(section, {}).items():
                    options = {"version": value} if isinstance(value, str) else value
                    if not options.get("workspace"):
                        version = options.get("version") or options.get("tag") or options.get("rev", "")
                        yield options.get("package", key), version

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        # `cargo metadata` also locates git, path and vendored packages, but its output can be many megabytes.
        output = run_script(
            "cargo metadata --offline --all-features --format-version 1 2>/dev/null"
            ' | grep -oE \'"(name":"[^"]*","version|manifest_path)":"[^"]*"\''
            f" | grep -A1 -F -e {quote(f'"name":"{dependency.name}",')}"
        )
        paths = dict(re.findall(r'"version":"(.*)"\n"manifest_path":"(.*)/Cargo\.toml"', output))
        path: str | None = paths.get(dependency.version) or next(reversed(paths.values()), None)
        return path

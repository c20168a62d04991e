"""Go modules."""

import re
from collections.abc import Iterator, Sequence
from shlex import quote

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, Formatter, LockfileUpdate, ScriptRunner
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update, find_first_path
from compile_fix.build_traits import BuildTraits, CacheTraits, Shim
from compile_fix.records import DiagnosticKind, Step

_LOCATION = r"(?:(?P<file>\S+\.go):(?P<line>\d{1,9}):(?P<column>\d{1,9})|go(?:: \S+@\S+)?): "
_REQUIRE_PATTERN = re.compile(r"^require\s*\((.*?)^\)|^require\s+([^\n]+)", re.MULTILINE | re.DOTALL)


class GoModules(PackageManager):
    name = "go_modules"
    display_name = "Go modules"
    manifest_globs = ("go.mod", "go.work")
    lockfile_globs = ("go.sum", "go.work.sum")
    requires_artifacts = False
    programs = ("go",)
    tools_with_output = ("go_modules",)
    traits = BuildTraits(
        # `-e` removes the limit of 10 errors for a package.
        shims=(Shim(("go",), 'GOFLAGS="-gcflags=-e $("$real" env GOFLAGS)" "$real" "$@"'),),
        # Go's keys omit the headers that cgo reads outside a package.
        cache=CacheTraits(
            "go env GOCACHE", lambda changes: all(path.endswith((".go", ".mod", ".sum")) for path in changes.tree.edits)
        ),
        driver_commands=("go (?:build|vet|test|install|generate|run)",),
        user_variables=("GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED"),
    )
    formatters = (Formatter("gofumpt", (".go",), "gofumpt -w"), Formatter("go ?fmt|goimports", (".go",), "gofmt -w"))
    log_triggers = (
        r": (?<=go: )(?<!\.go: )",
        ": no required module",
        ": missing go.sum",
        ": module ",
        r": (?<=go\.mod:\d: )",
        r": (?<=go\.mod:\d\d: )",
    )
    test_failure_patterns = ("--- FAIL: ",)
    network_failure_patterns = (r"dial tcp[^\n]{0,80}(?:i/o timeout|connection refused|network is unreachable)",)
    error_rules = (
        (rf"{_LOCATION}(?P<message>missing go\.sum entry.*?)(?:; to add.*)?$", DiagnosticKind.STALE_LOCKFILE),
        (
            rf"{_LOCATION}(?P<message>module (?P<symbol>\S+) .* is replaced but not required)",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (r"go: (?P<message>updates to go\.(?:mod|sum) needed|inconsistent vendoring)", DiagnosticKind.STALE_LOCKFILE),
        (
            rf"{_LOCATION}(?P<message>no required module provides package (?P<symbol>[^\s;:]+))",
            DiagnosticKind.UNRESOLVED_IMPORT,
        ),
        (r"go: (?P<message>.* requires go >= .*)", DiagnosticKind.LANGUAGE_LEVEL),
        (
            r"go: (?P<message>(?P<symbol>\S+)@\S+: .*(?:unknown revision|invalid version|404 Not Found).*)",
            DiagnosticKind.MISSING_DEPENDENCY,
        ),
        (r"(?P<file>\S*go\.mod):(?P<line>\d{1,9}): (?P<message>.+)", DiagnosticKind.BUILD_CONFIG),
    )
    command_rules = (
        (r"goreleaser release", CommandKind.PUBLISH),
        (r"go (fmt |mod (tidy -diff|verify))", CommandKind.LINT),
        (r"(gofmt|gofumpt|goimports|golangci-lint|staticcheck|govulncheck) ", CommandKind.LINT),
        (r"go (get|mod|work) |go install .*@", CommandKind.INSTALL),
        (r"go test (.* )?-c ", CommandKind.COMPILE),
        (r"go test |gotestsum ", CommandKind.CHECK),
        (r"go (build|vet|install) ", CommandKind.COMPILE),
        (r"go generate ", CommandKind.CONFIGURE),
    )
    documented_command_rules = (("go build", CommandKind.COMPILE),)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if "go.work" in directory.names:  # `./...` does not match the packages of other modules
            packages = "$(go list -m -f '{{.Path}}/...')"
        elif "go.mod" in directory.names:
            packages = "./..."
        else:
            if _is_standalone_package(directory):  # compiles its tests too
                yield directory.create_build(self.name, "GO111MODULE=off go test -vet=off -exec true ./...")
            return
        # `go build` writes programs only with `-o`, which fails if there is none. `-exec true` does not run the tests.
        has_programs = f"go list -f '{{{{.Name}}}}' {packages} | grep -qx main"
        yield directory.create_build(
            self.name,
            f"go build -o /dev/null {packages}",
            f"go test -vet=off -exec true {packages}",
            f"if {has_programs}; then go build -o {directory.output_directory}/ {packages}; fi",
        )

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        if not directory.find_first("go.mod", "go.work") or directory.read_text("vendor/modules.txt"):
            return None
        return self.create_fetch_step(directory, "go mod download")

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        if "go.mod" not in directory.names:
            return None
        # Unlike `go mod tidy`, this only adds what the packages import. `-e` tolerates a workspace's other modules.
        script = "export GOWORK=off\ngo list -e -mod=mod -deps -test ./... >/dev/null"
        if directory.read_text("vendor/modules.txt"):
            return create_lockfile_update(directory, f"{script}\ngo mod vendor", "go.mod", "go.sum", "vendor/*")
        return create_lockfile_update(directory, script, "go.mod", "go.sum")

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        """go.mod lists the selected version of every module. go.sum also lists unused versions, so it is ignored."""
        for match in _REQUIRE_PATTERN.finditer(re.sub(r"//.*", "", text) if name == "go.mod" else ""):
            yield from re.findall(r'([^\s"]+)"?\s+(v\S+)', match[1] or match[2] or "")

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        command = f"go list -m -f '{{{{.Dir}}}}' -- {quote(dependency.name)} 2>/dev/null"
        return find_first_path(run_script, f"vendor/{quote(dependency.name)}", f'"$({command})"')


def _is_standalone_package(directory: SourceDirectory) -> bool:
    """Return whether `directory` is the root of a tested Go project that needs neither a module nor a GOPATH."""
    own_packages = "".join(f'|/{name}["/]' for name in directory.names if name.isidentifier())
    pattern = rf'^module |^\s*(import )?(\S+ )?"[^"/]+(\.[^"/]+/{own_packages})'
    has_root_tests = not directory.path.name and any(name.endswith("_test.go") for name in directory.names)
    return has_root_tests and not directory.tree.search_lines(pattern, globs=("*.go", "*go.mod"))

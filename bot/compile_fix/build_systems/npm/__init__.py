"""npm, pnpm and Yarn."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from shlex import quote
from typing import NamedTuple

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import Command, CommandKind
from compile_fix.analysis.dependencies import Dependency, Formatter, LockfileUpdate, ScriptRunner
from compile_fix.build_systems.npm import lockfiles
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update, find_first_path
from compile_fix.build_traits import BuildTraits, CacheTraits, Shim
from compile_fix.records import DiagnosticKind, Step


class _Client(NamedTuple):
    program: str
    lockfile: str
    install_command: str
    fetch_command: str
    update_command: str


_NPM_UPDATE = "npm install --package-lock-only --ignore-scripts --no-audit --no-fund"
_CLIENTS = (
    _Client(
        "pnpm",
        "pnpm-lock.yaml",
        "pnpm install --frozen-lockfile",
        "pnpm install --no-frozen-lockfile --ignore-scripts",
        "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    ),
    _Client(
        "yarn",
        "yarn.lock",
        "yarn install --frozen-lockfile",
        "yarn install --ignore-scripts",
        "yarn install --ignore-scripts --non-interactive",
    ),
    _Client("npm", "npm-shrinkwrap.json", "npm ci", "npm install --ignore-scripts", _NPM_UPDATE),
    _Client("npm", "package-lock.json", "npm ci", "npm install --ignore-scripts", _NPM_UPDATE),
)
_YARN_BERRY = _Client(
    "yarn",
    "yarn.lock",
    "yarn install --immutable",
    "yarn install --no-immutable --mode=skip-build",
    "yarn install --no-immutable --mode=update-lockfile",
)
_NPM_WITHOUT_LOCKFILE = _Client("npm", "", "npm install", "npm install --ignore-scripts", "")

# npm and Yarn 1 record the registry's address. A mirror that the lockfile did not use is replaced by the default.
_UPDATE_SCRIPT = """registry=$({program} config get registry)
registry=${{registry%/}}/
if grep -qF "$registry" {lockfile}; then registry=; fi
{update_command}
default=$(cd / && env -i PATH="$PATH" npm config get registry --userconfig /dev/null --globalconfig /nonexistent)
[ -z "$registry" ] || sed -i "s|\\"$registry|\\"$default|" {lockfile}"""
# An installation is not recorded, so that resuming a build does not repeat it.
_SHIM_COMMAND = 'case $name:${1-install} in *:ci | *:install | *:i | yarn:--*) exec "$real" "$@" ;; esac\n"$real" "$@"'

_LOCAL_PATH = 'PATH="node_modules/.bin:$(npm prefix)/node_modules/.bin:$PATH"'
_FORMATTED_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json")
_PREFIX = r"npm (?:ERR!|error) "
_RUNNERS = ("npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna")
_VALUE_OPTION_PATTERN = re.compile(r" (?:--filter|-F|--prefix|--workspace|--cwd|--dir|-C|workspace) \S+")
_BUILD_SCRIPT = r"(?:build|compile|bundle|(?:vue-)?tsc|type-?(?:check|tests?)|check[-:]types?|types)\b"
_SCRIPT_RULES = (
    (r"(ci|install|i|add|clean-install|fetch|rebuild|update|config|set|link) ", CommandKind.INSTALL),
    (r"(publish|deploy|release)\b", CommandKind.PUBLISH),
    (rf"(\S+:)?{_BUILD_SCRIPT}", CommandKind.COMPILE),
    (r"\S*(lint|format|fmt|prettier|biome|audit|check)", CommandKind.LINT),
    (r"\S*(test|coverage|e2e|jest)|t ", CommandKind.TEST),
)


class Npm(PackageManager):
    name = "npm"
    display_name = "npm"
    manifest_globs = ("package.json",)
    lockfile_globs = tuple(client.lockfile for client in _CLIENTS)
    artifact_globs = tuple(
        f"*{directory}/*.{suffix}" for directory in ("dist", "build", "lib", "out") for suffix in ("js", "[cm]js")
    )
    requires_artifacts = False
    programs = ("npm", "npx", "pnpm", "yarn", "tsc")
    wrapper_programs = ("npx", "bunx", "(?:npm|pnpm|yarn) (?:exec|dlx)")
    traits = BuildTraits(
        shims=(
            Shim(("npm", "npx", "pnpm", "yarn"), _SHIM_COMMAND),
            Shim(("node",), files(__package__).joinpath("node.sh").read_text(), is_recorded=False),
        ),
        cache=CacheTraits(
            'echo "$tools/cache/tsc"', lambda changes: changes.modifies_only(".ts", ".tsx", ".mts", ".cts")
        ),
        driver_commands=("npm (?:run|test)", "npx", "(?:pnpm|yarn) (?!install)[a-z]+"),
        intermediate_globs=("*node_modules/*", "*.tsbuildinfo", "*.turbo/*", "*.next/*", "*.nx/*"),
        # Without the network, each of these requests is retried for minutes.
        env=(
            ("npm_config_prefer_offline", "true"),
            ("npm_config_audit", "false"),
            ("npm_config_update_notifier", "false"),
            ("npm_config_fetch_retries", "1"),
            ("npm_config_fetch_retry_mintimeout", "1000"),
            ("pnpm_config_prefer_offline", "true"),
        ),
    )
    formatters = (
        Formatter(r"prettier|Checking formatting", _FORMATTED_SUFFIXES, f"{_LOCAL_PATH} prettier --write", "--write"),
        Formatter(r"biome", _FORMATTED_SUFFIXES, f"{_LOCAL_PATH} biome format --write"),
    )
    log_triggers = (
        ": (?<=Missing: )",
        ": (?<=Invalid: )",
        r": (?<=YN00\d\d: )",
        "ERR_PNPM_",
        "ERESOLVE ",
        "No matching version",
        "Your lockfile needs",
        "EJSONPARSE",
    )
    network_failure_patterns = (r"\b(?:ETIMEDOUT|ECONNRESET|EAI_AGAIN|ENOTFOUND|ERR_PNPM_META_FETCH_FAIL)\b",)
    error_rules = (
        (
            rf"{_PREFIX}(?P<message>(?:Missing:|Invalid: lock file's) (?P<symbol>@?[^@\s]+)@.*)",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (
            r"(?:Error:)?\W*(?P<message>(?P<code>ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_(?:CONFIG_MISMATCH|MISSING_DEPENDENCY))))",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (r"\W*(?P<code>YN0028): (?P<message>The lockfile would have been modified.*)", DiagnosticKind.STALE_LOCKFILE),
        (r"error (?P<message>Your lockfile needs to be updated.*)", DiagnosticKind.STALE_LOCKFILE),
        (r".*?(?P<message>No matching version found for (?P<symbol>@?[^@\s]+)@\S+)", DiagnosticKind.MISSING_DEPENDENCY),
        (rf"{_PREFIX}(?P<message>(?P<code>ERESOLVE) .+)", DiagnosticKind.BUILD_CONFIG),
        (rf"{_PREFIX}code (?P<message>(?P<code>EJSONPARSE))", DiagnosticKind.BUILD_CONFIG),
    )
    tools_with_output = ("npm",)
    command_rules = (
        (r"(nuxt|astro|ng) build|(svelte-check|webpack|rollup|tsup|tsdown|esbuild) ", CommandKind.COMPILE),
        (r"(eslint|prettier|biome|oxlint|oxfmt|dprint|stylelint) |next lint", CommandKind.LINT),
        (r"node --test", CommandKind.TEST),
        (r"deno (check|compile) ", CommandKind.COMPILE),
        (r"deno test ", CommandKind.CHECK),
        (r"corepack |playwright install", CommandKind.INSTALL),
    )
    read_versions = staticmethod(lockfiles.read_versions)

    def classify_command(self, command: Command) -> CommandKind | None:
        if command.program not in _RUNNERS:
            return super().classify_command(command)
        words = _VALUE_OPTION_PATTERN.sub("", str(command)).split()[1:]
        skipped = ("run", "run-script", "run-many", "affected", "workspaces", "foreach")
        operands = [word.removeprefix("--target=") for word in words if word not in skipped]
        operands = [word for word in operands if not word.startswith("-")]
        if not operands:
            return CommandKind.INSTALL if command.program == "yarn" else CommandKind.NONE
        if operands[0] in _RUNNERS:
            return self.classify_command(Command(operands[0], operands[1:]))
        if operands[0] in ("vite", "next"):  # `pnpm vite build`
            operands = operands[1:] or operands
        return next((kind for pattern, kind in _SCRIPT_RULES if re.match(pattern, f"{operands[0]} ")), CommandKind.NONE)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        try:
            manifest = json.loads(directory.read_text("package.json"))
            scripts = list(manifest.get("scripts", {}))
        except ValueError, TypeError, AttributeError:
            return
        client = _select_client(directory)
        # A bundler does not check types, so the type check runs too. It can need the build's declaration files.
        names = [name for name in ("build", "compile") if name in scripts][:1]
        names += [name for name in ("typecheck", "type-check", "check-types", "check:types") if name in scripts][:1]
        commands = [f"{client.program} run {name}" for name in names]
        if not commands and "tsconfig.json" in directory.names:
            commands = [f"{'npx --no' if client.program == 'npm' else client.program} tsc --build"]
        elif not commands and "pnpm-workspace.yaml" in directory.names:
            commands = ["pnpm --recursive --if-present run build"]
        elif not commands and "workspaces" in manifest and client.program == "npm":
            commands = ["npm run build --workspaces --if-present"]
        if commands:
            yield directory.create_build(self.name, client.install_command, *commands)

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        if "package.json" not in directory.names:
            return None
        client = _select_client(directory)
        package = "@yarnpkg/cli-dist" if client is _YARN_BERRY else client.program
        install_client = f"command -v {client.program} || npm install --global {package}"  # Node.js includes only npm
        return self.create_fetch_step(directory, f"{install_client}\n{client.fetch_command}")

    def list_install_steps(self, directory: SourceDirectory, job_steps: Sequence[Step]) -> Sequence[Step]:
        """A member of a workspace is installed from the root, which has the lockfile."""
        client = _select_client(directory)
        if not client.lockfile and any(map(directory.tree.find_by_path_suffix, self.lockfile_globs)):
            return []
        return [Step(script=client.fetch_command, directory=str(directory.path))]

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        client = _select_client(directory)
        if not client.lockfile:
            return None
        records_registry = client.program != "pnpm" and client is not _YARN_BERRY
        script = _UPDATE_SCRIPT.format_map(client._asdict()) if records_registry else client.update_command
        return create_lockfile_update(directory, script, client.lockfile)

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        path = f"node_modules/{quote(dependency.name)}"
        pnpm_entry = quote(f"{dependency.name.replace('/', '+')}@{dependency.version}")
        return find_first_path(run_script, f"node_modules/.pnpm/{pnpm_entry}*/{path}", path, f"*/{path}", f"*/*/{path}")


def _select_client(directory: SourceDirectory) -> _Client:
    client = next((client for client in _CLIENTS if client.lockfile in directory.names), _NPM_WITHOUT_LOCKFILE)
    return _YARN_BERRY if client.program == "yarn" and "__metadata:" in directory.read_text("yarn.lock") else client

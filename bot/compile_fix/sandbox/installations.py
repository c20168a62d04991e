"""Finds the toolchains that are installed outside /usr: behind the user's PATH, or in a hosted runner's image."""

import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

TOOL_CACHE_DIRECTORY = "/opt/hostedtoolcache"
RUNNER_HOME = "/home/runner"
_PROGRAMS = re.sub("#.*", "", files(__package__).joinpath("toolchain_programs.txt").read_text()).split()
_SELECTION_VARIABLES = ("DOTNET_ROOT", "GOROOT", "JAVA_HOME", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")
_INSTALLATION_MARKERS = ("lib", "libexec", "pkg", "sdk")
_ASSIGNMENT_PATTERN = re.compile(r"""^(?:export )?(\w+)=(["']?)(.*)\2$""", re.MULTILINE)
_CREDENTIAL_PATTERN = re.compile(r"(?i)^\w*(token|secret|passw|key|credential|auth|proxy)|://[^/]*@")
_CERTIFICATES_PATTERN = re.compile(r"/etc/(ssl|pki/tls)/certs(/[\w.-]+)?")  # sandboxes have a copy
_RUNNER_DIRECTORY_PATTERN = re.compile(r"/opt/[^/].*|(/home/[^/]+|/root)/[^/]+/.+")


@dataclass
class Installations:
    """What a sandbox needs in addition to /usr. Every path is the same in the sandbox as on the machine."""

    directories: set[Path] = field(default_factory=set)
    executables: set[Path] = field(default_factory=set)  # shared alone, because their directories hold other files
    links: dict[Path, Path] = field(default_factory=dict)  # symbolic link: its target
    programs: list[Path] = field(default_factory=list)  # as PATH resolves them
    env: dict[str, str] = field(default_factory=dict)

    def add_runner_image(self, environment_file: str) -> None:
        """Add what a hosted runner's /etc/environment names. Some of the directories may not exist."""
        assignments = _ASSIGNMENT_PATTERN.findall(re.sub(r"\$HOME\b|\$\{HOME\}", RUNNER_HOME, environment_file))
        variables = {name: value for name, _, value in assignments if not _CREDENTIAL_PATTERN.search(f"{name}={value}")}
        self.env |= {"HOME": RUNNER_HOME} | variables
        paths = [TOOL_CACHE_DIRECTORY, *variables.get("PATH", "").split(":")]
        paths += [value for name, value in variables.items() if name.endswith("_HOME") and value.startswith("/opt/")]
        self.directories |= {Path(path) for path in paths if _RUNNER_DIRECTORY_PATTERN.fullmatch(path)}
        for path in paths:
            if path.endswith("/.cargo/bin"):
                self.env["RUSTUP_HOME"] = path.replace("/.cargo/bin", "/.rustup")
                self.directories.add(Path(self.env["RUSTUP_HOME"]))

    def add_user_path(self, environ: Mapping[str, str]) -> None:
        """Add the installation of each toolchain program that the PATH in `environ` resolves."""
        home = _get_home(environ)
        search_path = ":".join(entry for entry in environ.get("PATH", "").split(":") if entry.startswith("/"))
        self.env |= get_selection_variables(environ) | {"HOME": str(home), "PATH": search_path}
        if shutil.which("rustup", path=search_path):
            cargo_home = Path(environ.get("CARGO_HOME") or home / ".cargo")  # also holds registry tokens
            self.env["CARGO_HOME"] = str(cargo_home)
            self._add_directories([cargo_home / "bin", Path(self.env.get("RUSTUP_HOME", home / ".rustup"))])
        paths = [shutil.which(name, path=search_path) for name in _PROGRAMS]
        if java_home := environ.get("JAVA_HOME"):
            paths.append(shutil.which(f"{java_home}/bin/java"))
        for path in filter(None, paths):
            self._add_program(Path(path), home)

    def list_mount_points(self) -> list[Path]:
        """Return the outermost `directories` that an overlay's options can name."""
        return sorted(path for path in self.directories if not self.is_shared(path.parent) and _is_mountable(path))

    def is_shared(self, path: Path) -> bool:
        return any(path.is_relative_to(directory) for directory in (Path("/usr"), *self.directories))

    def _add_program(self, path: Path, home: Path) -> None:
        executable = self._resolve_links(path)
        if executable.is_relative_to("/usr"):
            return
        directory = executable.parent
        if directory.name == "shims" and (directory.parent / "versions").is_dir():  # pyenv and its relatives
            self.directories.add(directory.parent)
            return
        self.programs.append(path)
        if self.is_shared(executable):
            return
        if root := _find_installation_root(executable, home):
            self.directories.add(root)
            if (root / "pyvenv.cfg").exists() and (root / "bin/python").exists():
                self._add_program(root / "bin/python", home)
        else:
            self.executables.add(executable)
            if directory == home / ".local/bin":  # the modules of `pip install --user`
                self._add_directories(home.glob(".local/lib/python*"))

    def _add_directories(self, paths: Iterable[Path]) -> None:
        self.directories |= {self._resolve_links(path) for path in paths if path.is_dir()}

    def _resolve_links(self, path: Path) -> Path:
        """Return the real path of the existing `path`, and record each symbolic link that leads to it."""
        resolved = Path("/")
        for part in path.absolute().parts[1:]:
            resolved = resolved.parent if part == ".." else resolved / part
            if resolved.is_symlink():
                self.links[resolved] = resolved.readlink()
                resolved = self._resolve_links(resolved.parent / self.links[resolved])
        return resolved


def get_selection_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which the user's programs select the same toolchains under another HOME."""
    variables = {name: environ[name] for name in _SELECTION_VARIABLES if environ.get(name)}
    # pip and Node.js trust the machine's own certificate authorities only through variables.
    variables |= {name: value for name, value in environ.items() if _CERTIFICATES_PATTERN.fullmatch(value)}
    rustup_home = Path(environ.get("RUSTUP_HOME") or _get_home(environ) / ".rustup")
    return variables | ({"RUSTUP_HOME": str(rustup_home)} if rustup_home.is_dir() else {})


def _get_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or "/root").resolve()


def _find_installation_root(executable: Path, home: Path) -> Path | None:
    """Return the directory that holds `executable` and its libraries, or None if it may also hold the user's files."""
    if modules := [parent for parent in executable.parents if parent.name == "node_modules"]:
        return modules[-1]
    root = executable.parents[executable.parent.name == "bin"]
    has_user_files = (
        root.parent == root.parent.parent  # such as /opt
        or any(path.is_relative_to(root) for path in (home / ".local", Path.cwd()))
        or (root / ".git").exists()
    )
    return root if not has_user_files and any((root / name).is_dir() for name in _INSTALLATION_MARKERS) else None


def _is_mountable(path: Path) -> bool:
    return not set(str(path)) & set(":,\\")

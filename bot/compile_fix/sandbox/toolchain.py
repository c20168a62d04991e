"""The toolchain of the engine's own machine, copy-on-write: its /usr and installations over a near-empty image."""

import io
import os
import platform
import re
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause
from compile_fix.sandbox import engine
from compile_fix.sandbox.container import Container, ContainerFactory
from compile_fix.sandbox.installations import Installations

_LINKS = ("bin", "lib", "lib32", "lib64", "sbin")
_APT_DIRECTORIES = ("etc/apt/apt.conf.d", "var/cache/apt/archives/partial", "var/lib/apt/lists/partial", "var/log/apt")
_DIRECTORIES = ("home", "root", "run", "usr", "var/lib/dpkg", *_APT_DIRECTORIES)
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
_ENV = (f"PATH={_SYSTEM_PATH}", "HOME=/root")

_SHARE_MACHINE = files(__package__).joinpath("share_machine.sh").read_text()
_SHARE_INSTALLATIONS = files(__package__).joinpath("share_installations.sh").read_text()
_ENVIRONMENT_FILE = "/etc/environment"
_EXECUTABLES_DIRECTORY = "/.executables"


def create_toolchain_factory(root: str, lifetime: float) -> ContainerFactory:
    description = f"this machine's own toolchain ({engine.get_info()['OperatingSystem']}), copy-on-write"
    with ExitStack() as resources:
        skeleton = _import_skeleton(lifetime)
        resources.callback(engine.try_remove, partial(engine.get_client().remove_image, skeleton))
        base = ContainerFactory(skeleton, description, root, lifetime, {"/usr": ("/usr",)})
        installations = _find_installations(base)
        has_dpkg = re.search(r"(?i)debian|ubuntu|mint|pop!_os", engine.get_info()["OperatingSystem"])
        directories = ["/usr", *(["/var/lib/dpkg"] if has_dpkg else []), *map(str, installations.list_mount_points())]
        # A mount point cannot be deleted, so each executable is mounted elsewhere and reached through a link.
        unshared_paths = (path for path in installations.executables if not installations.is_shared(path))
        executables = {f"{_EXECUTABLES_DIRECTORY}{path}": str(path) for path in unshared_paths}
        search_path = [*installations.env.get("PATH", "").split(":"), *_SYSTEM_PATH.split(":")]
        initial = replace(
            base,
            overlays={path: (path,) for path in directories},
            read_only=executables | {f"/machine{path}": path for path in ("/etc", "/usr", "/var")},
            env=installations.env | {"PATH": ":".join(dict.fromkeys(filter(None, search_path)))},
        )
        with closing(initial.start_sandbox(offline=True)) as container:
            _run_script(container, _SHARE_MACHINE)
            _run_script(container, _SHARE_INSTALLATIONS, _list_operations(installations, executables))
            factory = container.commit_filesystem()
        resources.callback(factory.close)
        return replace(factory, read_only=executables, resources=resources.pop_all())


def _find_installations(base: ContainerFactory) -> Installations:
    """The action runs in a container, so it reads the runner's files through another container."""
    installations = Installations()
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        read_only = {f"/machine{path}": path for path in ("/etc", "/home", "/opt", "/root")}
        with closing(replace(base, read_only=read_only).start_sandbox(offline=True)) as container:
            installations.add_runner_image(_run_script(container, f"cat /machine{_ENVIRONMENT_FILE} 2>&- || true"))
            script = 'for path; do [ ! -d "/machine$path" ] || echo "$path"; done'
            existing_paths = _run_script(container, script, list(map(str, installations.directories)))
        installations.directories = set(map(Path, existing_paths.splitlines()))
    if engine.get_info()["Name"] == platform.node():
        installations.add_user_path(os.environ)
    return installations


def _list_operations(installations: Installations, executables: Mapping[str, str]) -> list[str]:
    """Return the arguments of share_installations.sh. `executables` maps mount points to the machine's paths."""
    links = [*installations.links.items(), *((path, mount_point) for mount_point, path in executables.items())]
    operations = [
        *(("link", path, target) for path, target in links),
        *(("hide-credentials", path) for path in ("/usr/local/etc", *installations.list_mount_points())),
        *(("check", path) for path in installations.programs),
    ]
    return [str(word) for operation in operations for word in operation]


def _run_script(container: Container, script: str, arguments: Sequence[str] = ()) -> str:
    env = {"RUNNER_ENVIRONMENT": os.environ.get("RUNNER_ENVIRONMENT", "")}
    # The system's own utilities come first, while the checked programs still find their interpreters.
    result = container.run_script(f"PATH=/usr/bin:$PATH\n{script}", arguments, env=env, timeout=300)
    if not result.ok:
        message = f"This machine's toolchain cannot be shared: {result.output.strip()}."
        raise InfrastructureError(message, ExitCause.SANDBOX_FAULT)
    return result.output


def _import_skeleton(lifetime: float) -> str:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:

        def add_entry(name: str, kind: bytes, mode: int, link: str = "") -> None:
            member = tarfile.TarInfo(name)
            member.type, member.mode, member.linkname = kind, mode, link
            tar.addfile(member)

        for name in _LINKS:
            add_entry(name, tarfile.SYMTYPE, 0o777, f"usr/{name}")
        for name in _DIRECTORIES:
            add_entry(name, tarfile.DIRTYPE, 0o755)
        for name in ("tmp", "var/tmp"):
            add_entry(name, tarfile.DIRTYPE, 0o1777)
    changes = [f"LABEL {key}={value}" for key, value in engine.create_labels(lifetime).items()]
    changes += [f"ENV {variable}" for variable in _ENV]
    with engine.convert_errors("import an image"):
        reply = engine.get_client().import_image_from_data(archive.getvalue(), changes=changes)
    return "sha256:" + str(reply).rpartition("sha256:")[2][:64]

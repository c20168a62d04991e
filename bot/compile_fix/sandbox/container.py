"""A sandbox in a Docker container. Nothing of the host is writable in it."""

import io
import shutil
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from docker.types import DriverConfig, Mount

from compile_fix.errors import InfrastructureError
from compile_fix.sandbox import engine
from compile_fix.sandbox.monitor import monitor_command
from compile_fix.sandbox.protocol import MAX_OUTPUT_BYTES, CommandResult
from compile_fix.sandbox.watchdog import DELETE_COMMAND

_CAPABILITIES_FOR_APT = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID"]
_MAX_PROCESSES = 4096
_FRAME_HEADER_BYTES = 8  # the stream's number, padding, and the size of the payload
# CMake retries a download for 85 s if a host is unknown, but gives up at once if a proxy is.
_OFFLINE_PROXY = dict.fromkeys(("http_proxy", "https_proxy"), "http://offline.invalid") | {
    "no_proxy": "localhost,127.0.0.1"
}
# The first process reaps orphans, outlives a `kill -1`, and ends by itself if its owner never returns.
_IDLE_SCRIPT = 'while [ "$(date +%s)" -lt "$0" ]; do sleep 30 & wait; done'
_LARGE_SOURCE_BYTES = 4 * 2**20


@dataclass
class ContainerFactory:
    """An image, with directories of the engine's machine mounted over it copy-on-write."""

    image: str
    description: str
    root: str
    lifetime: float
    overlays: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # mount point: lower layers, topmost first
    read_only: Mapping[str, str] = field(default_factory=dict)  # mount point: the machine's path
    env: Mapping[str, str] = field(default_factory=dict)
    resources: ExitStack = field(default_factory=ExitStack)

    def start_sandbox(self, *, offline: bool) -> Container:
        return Container(self, offline=offline)

    def mount_source(self, directory: Path) -> bool:
        overlays = {**self.overlays, self.root: (engine.translate_path(directory),)}
        try:
            replace(self, overlays=overlays).start_sandbox(offline=True).close()
        except InfrastructureError:  # the engine is remote or rootless, or `directory` is in a container's own layer
            return False
        self.overlays = overlays
        return True

    def close(self) -> None:
        self.resources.close()


class Container:
    tools_directory = "/.compile-fix"

    def __init__(self, factory: ContainerFactory, *, offline: bool) -> None:
        self.root = factory.root
        self._factory, self._offline, self._api = factory, offline, engine.get_client()
        self._labels = engine.create_labels(factory.lifetime)
        self._layers = ExitStack()  # a committed factory takes these over
        self._running = ExitStack()
        self._uppers: dict[str, str] = {}
        self._is_large = False
        try:
            with engine.convert_errors("start a container"):
                self._start_container()
        except BaseException:
            self.close()
            raise

    def _start_container(self) -> None:
        mounts = [self._create_overlay(target, lower) for target, lower in self._factory.overlays.items()]
        for target, source in self._factory.read_only.items():
            mounts.append(Mount(target, source, "bind", read_only=True))
            mounts[-1]["BindOptions"] = {"NonRecursive": source in self._factory.overlays}  # as the overlay shows it
        limits = self._api.create_host_config(
            mounts=mounts,
            cap_drop=["ALL"],
            cap_add=_CAPABILITIES_FOR_APT,
            security_opt=["no-new-privileges"],
            mem_limit=engine.get_info()["MemTotal"] * 3 // 4,
            pids_limit=_MAX_PROCESSES,
            network_mode="none" if self._offline else "bridge",
        )
        self._id = self._api.create_container(
            self._factory.image,
            entrypoint=["/bin/sh", "-c", _IDLE_SCRIPT],
            command=[self._labels[engine.EXPIRES]],
            user="0",
            environment=dict(self._factory.env),
            working_dir=self.root,
            labels=self._labels,
            host_config=limits,
            use_config_proxy=False,  # a proxy's URL may hold a password
        )["Id"]
        self._running.callback(engine.try_remove, partial(self._api.remove_container, self._id, force=True, v=True))
        self._api.start(self._id)

    def _create_overlay(self, target: str, lower: Sequence[str]) -> Mount:
        upper, work = self._create_volume(self._layers), self._create_volume(self._running)
        self._uppers[target] = upper
        options = f"lowerdir={':'.join(lower)},upperdir={upper},workdir={work}"
        driver = DriverConfig("local", {"type": "overlay", "device": "overlay", "o": options})
        return Mount(target, None, no_copy=True, labels=self._labels, driver_config=driver)

    def _create_volume(self, owner: ExitStack) -> str:
        volume = self._api.create_volume(labels=self._labels)
        owner.callback(engine.try_remove, partial(self._api.remove_volume, volume["Name"]))
        return str(volume["Mountpoint"])

    def run_script(
        self,
        script: str,
        arguments: Sequence[str],
        *,
        env: Mapping[str, str],
        timeout: float,
        max_output_bytes: int = MAX_OUTPUT_BYTES,
    ) -> CommandResult:
        command = ["/bin/sh", "-c", f'exec 2>&1; cd "$0" || exit\n{script}', self.root, *arguments]
        env = (_OFFLINE_PROXY if self._offline else {}) | dict(env)
        with engine.convert_errors("run a command"):
            execution = self._api.exec_create(self._id, command, environment=env, workdir="/")["Id"]
            return monitor_command(
                _stream_output(self._api, execution),
                get_status=lambda: int(self._api.exec_inspect(execution)["ExitCode"]),
                kill=lambda: self._api.restart(self._id, timeout=0),  # ends every process and keeps the files
                timeout=timeout,
                max_output_bytes=max_output_bytes,
            )

    def extract_archive(self, archive: IO[bytes], directory: str = "") -> None:
        with engine.convert_errors("copy the source in"):
            # In large pieces: the HTTP client would send a file 8 kB at a time.
            self._api.put_archive(self._id, directory or self.root, iter(partial(archive.read, 2**20), b""))
        self._is_large |= archive.tell() > _LARGE_SOURCE_BYTES and self.root not in self._uppers

    def archive_directory(self, directory: str, target: Path) -> None:
        with engine.convert_errors(f"copy {directory} out"), target.open("wb") as file:
            file.writelines(self._api.get_archive(self._id, directory)[0])

    def copy_file_out(self, path: str, target: Path) -> None:
        with engine.convert_errors(f"copy {path} out"), TemporaryFile() as spool:
            spool.writelines(self._api.get_archive(self._id, f"{self.root}/{path}")[0])
            spool.seek(0)
            with tarfile.open(fileobj=spool) as tar:
                member = tar.next()
                if member and member.isreg():
                    with target.open("wb") as file:
                        shutil.copyfileobj(tar.extractfile(member) or io.BytesIO(), file)
                    target.chmod(member.mode & 0o755)

    def disable_network(self) -> None:
        if not self._offline:
            with engine.convert_errors("take the container offline"):
                self._api.disconnect_container_from_network(self._id, "bridge")
            self._offline = True

    def commit_filesystem(self) -> ContainerFactory:
        with engine.convert_errors("save the container"):
            image = self._api.commit(self._id)["Id"]
            self._api.stop(self._id, timeout=0)  # unmounts its overlays
        resources = self._layers.pop_all()
        resources.callback(engine.try_remove, partial(self._api.remove_image, image, noprune=True))
        resources.enter_context(ThreadPoolExecutor()).submit(self._running.pop_all().close)
        # A commit leaves volumes out, so what was written to an overlay becomes its topmost lower layer.
        overlays = {target: (self._uppers[target], *lower) for target, lower in self._factory.overlays.items()}
        return replace(self._factory, image=image, overlays=overlays, resources=resources)

    def close(self) -> None:
        if self._is_large:  # has no effect after a commit, which stops the container
            engine.try_remove(self._delete_source)
        self._running.close()
        self._layers.close()

    def _delete_source(self) -> None:
        self._api.exec_start(self._api.exec_create(self._id, [*DELETE_COMMAND, self.root])["Id"])


def _stream_output(api: Any, execution: str) -> Iterator[bytes]:
    """Start `execution`, and return the chunks of its output.

    The SDK's own stream reads the raw socket, and so loses any output that arrived together with the HTTP headers.
    """
    connection = api.exec_start(execution, socket=True)
    api._disable_socket_timeout(connection)

    def read_frames() -> Iterator[bytes]:
        with closing(connection._response) as response:
            reader = response.raw._fp.fp
            while header := reader.read(_FRAME_HEADER_BYTES):
                yield reader.read(int.from_bytes(header[4:]))

    return read_frames()

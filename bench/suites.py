"""The benchmark's cases, laid out as git repositories by the `case` tool."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

TOOL = [sys.executable, str(Path(__file__).with_name("case"))]
_creation_lock = Lock()  # cases share downloads and images


@dataclass(frozen=True)
class Case:
    """A solver gets `repo`, `image` and `build`. The rest is for grading."""

    name: str
    repo: Path
    image: str
    build: str = ""
    check: str = ""
    needs_network: bool = False  # the build downloads dependencies
    artifacts: tuple[str, ...] = ()
    reference: Path | None = None
    wrong: tuple[Path, ...] = ()
    also_right: tuple[Path, ...] = ()

    @property
    def suite(self) -> str:
        return self.name.partition("/")[0]


def select_cases(names: Sequence[str]) -> list[str]:
    """The cases meant by names such as `real`, `real/pasco` and `pasco`."""
    known = subprocess.check_output([*TOOL, "list"], text=True).split()
    chosen: list[str] = []
    for name in names:
        matches = [case for case in known if name in (case, *case.split("/"))]
        chosen += matches or sys.exit(f"There is no suite or case '{name}'; `bench/case list` names them.")
    return list(dict.fromkeys(chosen))


@contextmanager
def open_case(name: str, directory: Path | None = None) -> Iterator[Case]:
    """Yield the case in `directory`/`name`, creating it if needed. Without `directory`, it is temporary."""
    with TemporaryDirectory(prefix="bench-") as scratch:
        directory = ((directory or Path(scratch)) / name).resolve()
        if not (directory / "case.json").exists():
            with _creation_lock:
                described = subprocess.check_output([*TOOL, "make", name, directory])
            (directory / "case.json").write_bytes(described)
        fields = json.loads((directory / "case.json").read_bytes())
        yield Case(
            name=name,
            repo=directory / "repo",
            image=fields["image"],
            build=fields.get("build", ""),
            check=fields.get("check", ""),
            needs_network=fields.get("online", False),
            artifacts=tuple(fields.get("artifacts", ())),
            reference=directory / "reference.patch" if fields["reference"] else None,
            wrong=tuple(map(Path, fields.get("wrong", ()))),
            also_right=tuple(map(Path, fields.get("also_right", ()))),
        )

"""An npm project whose one dependency is a tarball in the repository, so that no test needs a registry."""

import io
import json
import subprocess
import tarfile

from tests.support import commit_files, write_files

DECLARATIONS = {
    "1.0.0": "export function pause(seconds: number): number;\n",
    "2.0.0": "/** Waits for `duration` milliseconds. */\nexport function holdFor(duration: number): number;\n",
}
IMPLEMENTATIONS = {"1.0.0": "exports.pause = (s) => s * 1000;\n", "2.0.0": "exports.holdFor = (ms) => ms;\n"}
CHANGELOG = "## 2.0.0\n\n- `pause` is replaced by `holdFor`.\n\n## 1.0.0\n\n- The first release.\n"
MAIN = 'import { pause } from "ticker";\n\nexport const delay = pause(2);\n'
BUILD = "npm ci && tsc --noEmit --module nodenext main.ts"


def create_tarball(version):
    files = {
        "package.json": json.dumps({"name": "ticker", "version": version}),
        "index.d.ts": DECLARATIONS[version],
        "index.js": IMPLEMENTATIONS[version],
        "CHANGELOG.md": CHANGELOG,
    }
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return stream.getvalue()


def commit_version(repo, version, *, update_lockfile=True):
    manifest = {"name": "app", "dependencies": {"ticker": f"file:ticker-{version}.tgz"}}
    write_files(repo, {"package.json": json.dumps(manifest, indent=2)})
    if update_lockfile:
        subprocess.run(["npm", "install", "--package-lock-only", "--offline", "--silent"], cwd=repo, check=True)
    commit_files(repo, {}, f"Use ticker {version}")


def create_project(repo, main=MAIN):
    commit_files(
        repo, {"main.ts": main, **{f"ticker-{version}.tgz": create_tarball(version) for version in DECLARATIONS}}
    )
    commit_version(repo, "1.0.0")
    return repo

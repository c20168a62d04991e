from pathlib import Path

import pytest

from compile_fix.sandbox.installations import Installations, get_selection_variables
from tests.support import write_files


def create_programs(directory, scripts, links=()):
    for name, script in scripts.items():
        write_files(directory, {name: f"#!/bin/sh\n{script}\n"})
        (directory / name).chmod(0o755)
    for name, target in dict(links).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).symlink_to(target)


def find_installations(home, path_entries):
    installations = Installations()
    installations.add_user_path({"HOME": str(home), "PATH": ":".join(str(home / entry) for entry in path_entries)})
    return installations


@pytest.mark.parametrize(
    ("program", "other_files", "expected_directories"),
    [
        (".nvm/versions/node/v26.1.0/bin/node", [".nvm/versions/node/v26.1.0/lib/a"], [".nvm/versions/node/v26.1.0"]),
        (".pyenv/shims/python", [".pyenv/versions/3.15.0/a", ".pyenv/.git/HEAD"], [".pyenv"]),
        (".cargo/bin/rustup", [".cargo/credentials.toml", ".rustup/settings.toml"], [".cargo/bin", ".rustup"]),
        (".dotnet/dotnet", [".dotnet/sdk/a"], [".dotnet"]),
        ("app/node_modules/.bin/tsc", ["app/.env"], ["app/node_modules"]),
        (".local/bin/mypy", [".local/lib/python3.15/a", ".local/share/a"], [".local/lib/python3.15"]),
        ("bin/go", ["lib/a"], []),
        ("project/bin/yarn", ["project/lib/a", "project/.git/HEAD"], []),
        ("tools/bin/backup", ["tools/lib/a"], []),
    ],
)
def test_only_installation_directories_are_shared(tmp_path, program, other_files, expected_directories):
    create_programs(write_files(tmp_path, dict.fromkeys(other_files, "")), {program: ""})
    installations = find_installations(tmp_path, [Path(program).parent])
    assert installations.list_mount_points() == [tmp_path / directory for directory in expected_directories]


def test_a_virtual_environment_brings_its_interpreter_and_every_link_to_it(tmp_path):
    links = {".local/bin/mypy": "../../mypy/bin/mypy", "mypy/bin/python": "../../3.15/bin/python", "3.15": "3.15.1"}
    write_files(tmp_path, {"mypy/pyvenv.cfg": "", "mypy/lib/a": "", "3.15.1/lib/a": ""})
    create_programs(tmp_path, {"mypy/bin/mypy": "", "3.15.1/bin/python": ""}, links)
    installations = find_installations(tmp_path, [".local/bin"])
    assert installations.list_mount_points() == [tmp_path / "3.15.1", tmp_path / "mypy"]
    assert installations.links == {tmp_path / name: Path(target) for name, target in links.items()}


def test_a_runner_shares_toolchain_directories_and_no_credentials():
    installations = Installations()
    installations.add_runner_image(
        'PATH="/snap/bin:$HOME:/opt:/opt/pipx_bin:$HOME/.cargo/bin:/usr/bin"\nPIPX_HOME=/opt/pipx\n'
        "XDG_CONFIG_HOME=$HOME/.config\nNPM_TOKEN=canary\nPIP_INDEX_URL=https://user:canary@example.test\n"
    )
    assert list(map(str, installations.list_mount_points())) == [
        "/home/runner/.cargo/bin",
        "/home/runner/.rustup",
        "/opt/hostedtoolcache",
        "/opt/pipx",
        "/opt/pipx_bin",
    ]
    assert installations.env["XDG_CONFIG_HOME"] == "/home/runner/.config"
    assert "canary" not in str(installations.env)


def test_rustup_finds_its_toolchains_under_another_home(tmp_path):
    environ = {"HOME": str(write_files(tmp_path, {".rustup/settings.toml": ""})), "JAVA_HOME": "/jdk", "TOKEN": "a"}
    assert get_selection_variables(environ) == {"JAVA_HOME": "/jdk", "RUSTUP_HOME": f"{tmp_path}/.rustup"}


def test_only_variables_that_name_the_shared_certificates_are_passed(tmp_path):
    shared = {"PIP_CERT": "/etc/ssl/certs/ca-certificates.crt", "SSL_CERT_DIR": "/etc/ssl/certs"}
    private = {"HOME": str(tmp_path), "PIP_CLIENT_CERT": "/etc/ssl/private/client.pem"}
    assert get_selection_variables(shared | private) == shared

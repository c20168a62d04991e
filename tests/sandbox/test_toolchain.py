"""These tests add files to this machine's /usr and /etc, and remove them again."""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from compile_fix.errors import InfrastructureError
from compile_fix.records import Environment, Step
from compile_fix.sandbox import installations, toolchain
from compile_fix.workspace import prepared_image
from tests.conftest import require
from tests.sandbox.test_installations import create_programs
from tests.support import write_files
from tests.support.projects import GREEN, open_workspace


@contextmanager
def create_system_file(directory, suffix, text, mode):
    require(os.access(directory, os.W_OK), f"needs write access to {directory}")
    path = Path(directory, f"compile-fix-test-{uuid.uuid4().hex}{suffix}")
    path.write_text(text)
    path.chmod(mode)
    try:
        yield path
    finally:
        path.unlink()


def test_private_files_and_tokens_stay_out_and_packages_with_scripts_install(tmp_path, image, monkeypatch):
    monkeypatch.delenv("RUNNER_ENVIRONMENT", raising=False)
    source = "Enabled: no\nTypes: deb\nURIs: https://packages.example.test/canary/debian\nSuites: ./\n"
    commented_source = (
        "Enabled: no\nTypes: deb\n# https://example.test/canary/1\nURIs: http://kept.test/debian\nSuites: ./"
    )
    with (
        create_system_file("/usr/local/share", ".key", "canary", 0o600) as private_file,
        create_system_file("/etc/apt/sources.list.d", ".sources", f"{source}\n{commented_source}\n", 0o644),
        open_workspace(
            write_files(tmp_path, GREEN), environment=Environment(kind="toolchain"), seconds=600
        ) as workspace,
    ):
        assert "canary" not in workspace.run_script(f"cat {private_file}; grep -rh canary /etc/apt").output
        assert workspace.run_script("grep -r kept.test /etc/apt").ok
        result = workspace.install_packages(["docbook-xsl"], check_script="grep -q docbook /etc/xml/catalog")
        assert result.ok, result.output


def test_the_stock_image_is_used_if_the_overlay_cannot_be_mounted(tmp_path, image, monkeypatch):
    def fail_to_mount(*_):
        raise InfrastructureError("Docker could not start a container: invalid argument.")

    monkeypatch.setattr(toolchain, "create_toolchain_factory", fail_to_mount)
    monkeypatch.setattr(
        prepared_image, "create_stock_environment", lambda name, _: Environment(kind="image", image=name)
    )
    with open_workspace(
        write_files(tmp_path, GREEN), environment=Environment(kind="toolchain", image=image)
    ) as workspace:
        assert workspace.run_build().ok
        assert image in workspace.toolchain
        assert "could not be mounted" in workspace.toolchain


def test_programs_on_the_users_path_run_without_the_users_files(tmp_path, image, monkeypatch):
    java = ".sdkman/candidates/java"
    home = write_files(
        tmp_path / "home",
        {f"{java}/25/lib/version": "java 25\n", ".rustup/version": "cargo 1.100\n"}
        | dict.fromkeys([".cargo/credentials.toml", "bin/deploy", f"{java}/25/etc/npmrc", f"{java}/25/key"], "canary"),
    )
    (home / java / "25/key").chmod(0o600)
    scripts = {
        f"{java}/25/bin/java": 'cat "${0%/*}/../lib/version"',
        ".cargo/bin/rustup": "cat ~/.rustup/version",
        "bin/uv": "echo uv 1",
        "bin/make": "exec /nix/store/make",
    }
    create_programs(home, scripts, {f"{java}/current": "25", ".cargo/bin/cargo": "rustup"})
    monkeypatch.setenv("DOCKER_CONFIG", os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/{java}/current/bin:{home}/.cargo/bin:{home}/bin:/usr/bin")
    for name in ("RUNNER_ENVIRONMENT", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME"):
        monkeypatch.delenv(name, raising=False)
    setup_step = Step(script="echo cargo 1.101 > ~/.rustup/version", phase="setup")
    repository = write_files(tmp_path / "repository", GREEN)
    with open_workspace(repository, setup_step, "make", environment=Environment(kind="toolchain")) as workspace:
        assert workspace.run_script("java; cargo; uv; grep -rs canary ~").output == "java 25\ncargo 1.101\nuv 1\n"
        assert workspace.run_build().ok
    assert (home / ".rustup/version").read_text() == "cargo 1.100\n"


def test_a_container_action_gets_the_runners_tool_cache_and_variables(tmp_path, image, monkeypatch):
    require(os.access("/opt", os.W_OK), "needs write access to /opt")
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
    monkeypatch.setattr(toolchain.platform, "node", lambda: "action-container")
    with (
        TemporaryDirectory(dir="/opt") as opt,
        create_system_file("/etc", "", f"PATH={opt}/bin:{opt}/absent:/usr/bin\nJAVA_HOME=/jdk\n", 0o644) as variables,
    ):
        create_programs(Path(opt), {"cache/go/1.26.3/x64/bin/go": "echo go", "bin/pipx": "echo pipx", "agent": "true"})
        monkeypatch.setattr(installations, "TOOL_CACHE_DIRECTORY", f"{opt}/cache")
        monkeypatch.setattr(toolchain, "_ENVIRONMENT_FILE", str(variables))
        with open_workspace(write_files(tmp_path, GREEN), environment=Environment(kind="toolchain")) as workspace:
            result = workspace.run_script(f"{opt}/cache/go/*/x64/bin/go; pipx; echo $JAVA_HOME $HOME; ls {opt}")
    assert result.output == "go\npipx\n/jdk /home/runner\nbin\ncache\n"

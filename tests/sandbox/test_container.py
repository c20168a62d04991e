import gc
import subprocess
import time
from http.client import HTTPResponse
from pathlib import Path

import pytest

from compile_fix.records import Environment, Step
from compile_fix.sandbox import engine
from compile_fix.workspace import prepared_image
from tests.support import write_files
from tests.support.projects import GREEN, open_workspace


def list_own_objects():
    label = f"--filter=label={engine.OWNER}={engine.create_labels(0)[engine.OWNER]}"
    listings = (["ps", "-a"], ["volume", "ls"], ["images", "-a"])
    return [subprocess.check_output(["docker", *listing, "-q", label]) for listing in listings]


@pytest.fixture
def repo(tmp_path, image):
    before = list_own_objects()
    yield write_files(tmp_path, GREEN)
    assert list_own_objects() == before


def test_a_container_is_confined_and_goes_offline(repo, image, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary")
    with open_workspace(
        repo, environment=Environment(kind="image", image=image, root="/home/runner/work/a/a")
    ) as workspace:
        seen = workspace.run_script(
            "pwd; sudo -E id -u; env; cat /proc/self/status /proc/self/mountinfo; ls /sys/class/net"
        ).output
        assert seen.startswith("/home/runner/work/a/a\n0\n")
        assert "CapEff:\t00000000000000cb" in seen
        assert "NoNewPrivs:\t1" in seen
        assert "eth0" in seen
        assert "canary" not in seen
        assert "docker.sock" not in seen
        workspace.disable_network()
        assert "eth0" not in workspace.run_script("ls /sys/class/net").output

        assert workspace.run_script("touch kept; sleep 600 & sleep 600", timeout=0.5).timed_out
        after = workspace.run_script("ls kept /sys/class/net; cat /proc/*/cmdline | tr '\\0' ' '").output
        assert "kept" in after
        assert "sleep 600" not in after
        assert "eth0" not in after
        with workspace.fork() as fork:
            assert fork.run_script("ls . /sys/class/net").output.count("eth0") == 0
            assert not fork.run_script("ls kept").ok


def test_only_regular_files_come_out(repo, image, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    with open_workspace(
        repo, "make; ln -s /etc/passwd link", environment=Environment(kind="image", image=image)
    ) as workspace:
        assert workspace.run_build().artifacts == ("area",)
        workspace.copy_artifacts(["area", "link", "../etc/passwd"], out)
    assert [path.name for path in out.iterdir()] == ["area"]
    assert (out / "area").read_bytes().startswith(b"\x7fELF")


def test_the_machines_toolchain_is_copy_on_write(repo):
    set_up = Step(script="echo set-up > /usr/local/compile-fix-mark", phase="setup")
    with open_workspace(repo, set_up, "make", environment=Environment(kind="toolchain")) as workspace:
        assert workspace.run_build().ok
        assert workspace.run_script("gcc --version").output == subprocess.check_output(["gcc", "--version"], text=True)
        assert not workspace.run_script("ls /etc/shadow || ls /etc/ssl/private/* || ls /machine/etc/passwd").ok
        workspace.run_script("echo later >> /usr/local/compile-fix-mark")
        assert workspace.install_packages(["figlet"], check_script="test -x /usr/bin/figlet-figlet").ok
        with workspace.fork() as fork:
            assert fork.run_script("cat /usr/local/compile-fix-mark; figlet-figlet -I1 >/dev/null").output == "set-up\n"
    assert not Path("/usr/local/compile-fix-mark").exists()


def test_only_expired_objects_are_removed(image):
    client = engine.get_client()
    stale, live = (client.create_volume(labels=engine.create_labels(lifetime))["Name"] for lifetime in (-5, 600))
    engine.remove_expired_objects(client)
    left = {volume["Name"] for volume in client.volumes()["Volumes"]}
    client.remove_volume(live)
    assert left & {stale, live} == {live}


def test_command_leaves_no_open_http_response(repo, image):
    def count_open_responses():
        return sum(type(instance) is HTTPResponse and not instance.closed for instance in gc.get_objects())

    with open_workspace(repo, environment=Environment(kind="image", image=image)) as workspace:
        gc.collect()
        count_before = count_open_responses()
        workspace.run_script("echo output")
        assert count_open_responses() == count_before


def test_output_that_arrives_with_the_response_headers_is_kept(repo, image, monkeypatch):
    read_headers = HTTPResponse.begin

    def read_headers_late(response):
        time.sleep(1)
        read_headers(response)

    with open_workspace(repo, environment=Environment(kind="image", image=image)) as workspace:
        workspace.run_script("true")
        with monkeypatch.context() as patch:
            patch.setattr(HTTPResponse, "begin", read_headers_late)
            assert workspace.run_script("echo early").output == "early\n"


def test_a_large_source_is_mounted_and_each_sandbox_changes_only_its_own_copy(repo, image, monkeypatch):
    monkeypatch.setattr(prepared_image, "MIN_FILES_FOR_MOUNT", 1)
    steps = Step(script="echo set up >state", phase="setup"), "make"
    with open_workspace(repo, *steps, environment=Environment(kind="image", image=image)) as workspace:
        assert workspace.run_script("mountpoint /src && rm main.c && echo changed >state").ok
        with workspace.fork() as fork:
            assert fork.run_build().artifacts == ("area",)
            assert fork.run_script("cat state").output == "set up\n"
        assert sorted(path.name for path in workspace.tree.base.directory.iterdir()) == sorted(GREEN)

from compile_fix.workflow.runner_log import RunnerLog, parse_tool_versions

TIME = "2027-01-05T10:00:00.0000000Z "


def create_log(*lines):
    return RunnerLog("".join(f"{TIME}{line}\r\n" for line in lines))


def test_each_action_has_the_first_commit_that_the_log_names():
    log = create_log(
        f"Download action repository 'Octo/Tools@release/v1' (SHA:{'a' * 40})",
        "##[group]Download immutable action package 'actions/setup-go@v7'",
        "Version: 7.0.0",
        "Digest: sha256:0",
        f"Source commit SHA: {'b' * 40}",
        f"Download action repository 'actions/setup-go@v7' (SHA:{'c' * 40})",
    )
    assert log.find_action_commit("octo/tools/setup@release/v1") == "a" * 40
    assert log.find_action_commit("actions/setup-go@v7") == "b" * 40
    assert log.find_action_commit("actions/setup-go@v6") == ""


def test_the_sandboxs_versions_are_compared_with_the_logs():
    log = create_log(
        "go version go1.26.2 linux/amd64",
        "  stable-x86_64-unknown-linux-gnu updated - rustc 1.100.0 (a 2026-11-10) (from rustc 1.99.0 (b 2026-10-01))",
        "rustc 1.100.0 (a 2026-11-10)",
        "  JAVA_HOME: /opt/hostedtoolcache/Java_Temurin-Hotspot_jdk/25.0.1-8/x64",
    )
    sandbox_output = (
        "/opt/hostedtoolcache/go/1.26.3/x64/bin\ngo version go1.26.3 linux/amd64\nrustc 1.99.0 (b 2026-10-01)\n"
        "/opt/hostedtoolcache/Java_Temurin-Hotspot_jdk/25.0.1-8/x64/bin\nnode: v26.1.0\n"
    )
    assert list(log.compare_tool_versions(parse_tool_versions(sandbox_output))) == [
        "The sandbox used go 1.26.3, but CI used 1.26.2.",
        "The sandbox used java 25.0.1-8, as CI did.",
        "The sandbox used node 26.1.0.",
        "The sandbox used rustc 1.99.0, but CI used 1.100.0.",
    ]

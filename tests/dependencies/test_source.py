import subprocess
from pathlib import Path

from compile_fix import pipeline
from compile_fix.records import BreakCause
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from tests.conftest import require, require_tools
from tests.support import commit_files, create_repository, npm_projects, run_git, write_files
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import create_session, fix_repository

ACCEPT = {"reason": "It converts the unit.", "accept": True}
MIGRATION = [
    create_tool_call("edit", path="main.ts", old="pause", new="holdFor", all=True),
    create_tool_call("edit", path="main.ts", old="(2)", new="(2000)"),
]


def create_upgraded_project(path):
    require_tools("npm", "tsc")
    npm_projects.commit_version(npm_projects.create_project(path), "2.0.0")
    return path


def test_the_first_request_and_the_review_show_the_new_api(tmp_path):
    solver, reviewer = ScriptedModel(MIGRATION), ScriptedModel(ACCEPT)
    result = fix_repository(create_upgraded_project(tmp_path), solver, reviewer, build=npm_projects.BUILD)
    assert (result.outcome, result.break_cause) == ("fixed", BreakCause.DEPENDENCY_UPGRADE)
    [request], [review] = solver.requests, reviewer.requests
    for text in (request.text, review.text):
        assert "ticker 1.0.0 -> 2.0.0" in text
        assert "Waits for `duration` milliseconds" in text
        assert "`pause` is replaced by `holdFor`" in text
        assert "The first release" not in text
        assert "integrity" not in text
        assert "== @old/ticker/index.d.ts\n1|export function pause(seconds" in text


def test_the_review_lists_the_api_changes_with_the_sources_that_exist(tmp_path):
    changes = [{"change": "holdFor", "source": "@deps/ticker/index.d.ts:2"}, {"change": "ms", "source": "guide.md"}]
    reviewer = ScriptedModel(ACCEPT | {"api_changes": changes, "check": "The unit."})
    body = "<details><summary>Changelog</summary><ul><li>Timers &amp; <code>holdFor</code> drift.</li></ul></details>"
    body += "<details><summary>Dependabot commands and options</summary>Comment to rebase.</details>"
    session = create_session(solver := ScriptedModel(MIGRATION), reviewer, build=npm_projects.BUILD)
    with Snapshot.from_directory(create_upgraded_project(tmp_path)) as snapshot:
        review = pipeline.fix_build(session, snapshot, release_notes=body).verdict.review
    assert "- Timers & `holdFor` drift." in solver.requests[0].text
    assert "rebase" not in solver.requests[0].text
    assert [change.source for change in review.api_changes] == ["ticker/index.d.ts", ""]
    assert review.behavior_to_check == "The unit."


def test_both_models_see_old_constructors_and_calls_that_change_without_an_error(tmp_path):
    require_tools("javac")
    library = """package acme;
public class Lease {
    /** Lasts `term` UNIT. */
    CREATE(int term) { BODY }
    /** Adds UNIT. */
    public void extend(int term) {}
}
"""
    versions = {
        "1": library.replace("UNIT", "seconds").replace("CREATE", "public Lease").replace("BODY", ""),
        "2": library.replace("UNIT", "minutes")
        .replace("CREATE", "public static Lease grant")
        .replace("BODY", "return null;"),
    }
    files = {
        "Main.java": "import acme.Lease;\nclass Main {\n    Lease lease = new Lease(60);\n}\n",
        "Renewal.java": "class Renewal {\n    void run(acme.Lease lease) { lease.extend(120); }\n}\n",
    }
    repo, source = create_repository(tmp_path / "app", files), tmp_path / "acme"
    commits = [commit_files(source, {"Lease.java": text}) for text in versions.values()]
    run_git(repo, "-c", "protocol.file.allow=always", "submodule", "add", source, "acme")
    for commit in commits:
        run_git(repo / "acme", "checkout", commit)
        commit_files(repo, {})
    read = create_tool_call("read", path="@old/acme/Lease.java")
    edit = create_tool_call("edit", path="Main.java", old="new Lease(60)", new="Lease.grant(1)")
    solver, reviewer = ScriptedModel(read, edit), ScriptedModel(ACCEPT)
    fix_repository(repo, solver, reviewer, build="javac -d out *.java acme/*.java", without={"fixers"})
    for request in (solver.requests[0], reviewer.requests[0]):
        for text in ("`term` seconds", "`term` minutes", "Adds seconds", "Adds minutes", "Renewal.java:2|"):
            assert text in request.text
    assert "public Lease(int term)" in solver.requests[1].messages[-1].content


def test_200_call_sites_cost_about_as_much_as_two(tmp_path):
    require_tools("npm", "tsc")
    token_counts = []
    for count in (2, 200):
        calls = "".join(f"export const delay{number} = ticker.pause({number});\n" for number in range(count))
        repo = npm_projects.create_project(tmp_path / str(count), f'import * as ticker from "ticker";\n{calls}')
        npm_projects.commit_version(repo, "2.0.0")
        solver = ScriptedModel(create_tool_call("edit", path="*.ts", old="pause($1)", new="holdFor($1 * 1000)"))
        result = fix_repository(repo, solver, ScriptedModel(ACCEPT), build=npm_projects.BUILD)
        assert result.outcome == "fixed" and result.candidate.patch.count(b" * 1000)") == count
        token_counts.append(result.tokens)
    assert token_counts[1] < 2 * token_counts[0]


def test_the_review_sees_a_use_that_the_build_omits(tmp_path):
    require_tools("npm", "tsc")
    write_files(tmp_path, {"examples/wait.ts": "// pause waits\nticker.pause(7);\n"})
    reviewer = ScriptedModel(ACCEPT)
    fix_repository(create_upgraded_project(tmp_path), ScriptedModel(MIGRATION), reviewer, build=npm_projects.BUILD)
    section = reviewer.requests[0].text.partition("<remaining_uses")[2].partition("</")[0]
    assert "2|ticker.pause(7);" in section and "waits" not in section


def test_gopath_mode_shows_the_installed_major_version(tmp_path):
    require_tools("go")
    library = "package ticker\n\n// HoldFor takes milliseconds.\nfunc HoldFor(duration int) {}\n"
    write_files(tmp_path, {"go/src/example.com/ticker/v2/ticker.go": library})
    build = f"go env -w GO111MODULE=off GOPATH={tmp_path}/go && go list -deps ."
    main = 'package main\n\nimport "example.org/ticker.v1"\nimport _ "example.org/gone"\n'
    main += "\nfunc main() { ticker.Pause(2) }\n"
    solver = ScriptedModel("No fix.", "No fix.")
    fix_repository(create_repository(tmp_path / "app", {"main.go": main}, {}), solver, build=build)
    assert "Installed: example.com/ticker/v2" in solver.requests[0].text
    assert "HoldFor takes milliseconds" in solver.requests[0].text
    assert "no installed third-party package that replaces example.org/gone." in solver.requests[0].text


def test_the_tools_read_a_dependency_but_cannot_edit_it_or_a_lockfile(tmp_path):
    path = "@deps/ticker/index.d.ts"
    calls = [
        create_tool_call("read", path=path),
        create_tool_call("grep", regex="milliseconds"),
        create_tool_call("symbol", name="holdFor"),
        create_tool_call("edit", path=path, old="holdFor", new="pause"),
        create_tool_call("edit", path="package-lock.json", old="2.0.0", new="1.0.0", all=True),
    ]
    solver = ScriptedModel(calls[:3], calls[3:], MIGRATION)
    fix_repository(create_upgraded_project(tmp_path), solver, ScriptedModel(ACCEPT), build=npm_projects.BUILD)
    results = [message for message in solver.requests[-1].messages if message.role == "tool"]
    assert [path in result.content and not result.is_error for result in results[:3]] == [True] * 3
    assert [result.is_error for result in results[3:]] == [True] * 2


def test_a_system_library_is_shown_with_its_installed_version(tmp_path):
    require_tools("dpkg-query")
    require(Path("/usr/include/zlib.h").exists(), "needs zlib1g-dev")
    version = subprocess.check_output(["dpkg-query", "-Wf", "${source:Upstream-Version}", "zlib1g-dev"], text=True)
    source = "#include <zlib.h>\nint main(void) { return compress_bound(1) == 0; }\n"
    solver = ScriptedModel("No fix.", "No fix.")
    repo = create_repository(tmp_path, {"main.c": source})
    fix_repository(repo, solver, build="cc -Werror=implicit-function-declaration -c main.c", without={"fixers"})
    assert f"zlib1g-dev {version}" in solver.requests[0].text
    assert "compressBound" in solver.requests[0].text.partition("Dependencies")[2]


def test_a_migration_cannot_install_a_package_that_the_job_lacks(tmp_path):
    solver = ScriptedModel(create_tool_call("install", packages=["libold-dev"]), "No fix.", "No fix.")
    fix_repository(create_upgraded_project(tmp_path), solver, build=npm_projects.BUILD)
    assert "There is no tool 'install'" in solver.requests[1].text


def test_the_compilers_version_is_shown_if_only_the_environment_moved(tmp_path):
    version = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    solver = ScriptedModel("No fix.", "No fix.")
    fix_repository(create_repository(tmp_path, {"main.c": "int x = absent;\n"}, {}), solver, build="cc -c main.c")
    assert "The source has not changed" in solver.requests[0].text
    assert f"Installed: {version}" in solver.requests[0].text


def test_a_jar_without_sources_is_read_with_javap(tmp_path):
    require_tools("javac")
    source = "package org.example; public class Retry { public java.time.Duration getDelay(int n) { return null; } }"
    write_files(tmp_path, {"Retry.java": source})
    subprocess.run("javac -d out Retry.java && jar cf retry.jar -C out .", shell=True, cwd=tmp_path, check=True)
    dump = FILE_TYPES.find_language("Api.java").get_api_dump(str(tmp_path / "retry.jar"))
    output = subprocess.check_output(["sh", "-c", dump.script])
    assert b"// org.example.Retry\npublic class Retry {" in output
    assert b"public Duration getDelay(int);" in output
    assert FILE_TYPES.parse_source(dump.file_name, output).list_symbols("getDelay")


def test_xml_documentation_is_read_as_declarations(tmp_path):
    member = '<member name="M:Acme.Ticker.HoldFor(System.TimeSpan)">\n<summary>Waits.</summary>\n</member>'
    write_files(tmp_path, {"Ticker.xml": f"<doc>\n<members>\n{member}\n</members>\n</doc>\n"})
    dump = FILE_TYPES.find_language("Api.cs").get_api_dump(str(tmp_path / "Ticker.xml"))
    output = subprocess.check_output(["sh", "-c", dump.script])
    assert output.startswith(b"/// Waits.\npartial class Ticker { _ HoldFor(TimeSpan _); }")
    assert FILE_TYPES.parse_source(dump.file_name, output).list_symbols("HoldFor")


def test_a_migration_shows_a_long_function_and_every_use_of_the_called_name(tmp_path):
    require_tools("dpkg-query")
    require(Path("/usr/include/zlib.h").exists(), "needs zlib1g-dev")
    statements = "".join(f"    sum += {number};\n" for number in range(50))
    files = {
        "a.c": f"#include <zlib.h>\nlong f(void) {{\n    long sum = adler32(1);\n{statements}    return sum;\n}}\n",
        "windows.c": "long g(void) { return adler32(2); }\n",
    }
    solver = ScriptedModel("No patch.")
    commit_files(create_repository(tmp_path, files), {"README": "Checksums.\n"})
    fix_repository(tmp_path, solver, ScriptedModel(ACCEPT), build="cc -c a.c")
    text = solver.requests[0].text
    assert "sum += 49;" in text
    assert "return adler32(2);" in text
    assert "The repository has no other use of adler32." in text

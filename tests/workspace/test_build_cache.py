"""Each patch is built with and without the cache, and the results must agree."""

import os

import pytest

from compile_fix.records import Environment, Step
from compile_fix.settings import Settings
from compile_fix.workspace import choose_environment
from compile_fix.workspace import workspace as workspace_module
from tests.conftest import require_tools
from tests.support import write_files
from tests.support.projects import open_workspace

LOGGING_COMPILER = Step(
    phase="setup",
    script="""cat >/usr/local/bin/cc <<'END'
#!/bin/sh
case " $* " in *" -c "*) echo "compiled $*" ;; esac
exec /usr/bin/gcc "$@"
END
chmod +x /usr/local/bin/cc""",
)
# The Makefile declares no header dependency.
MAKEFILE = """CFLAGS = -Wall -Iout -Iinclude
all: generate program
generate:
\tmkdir -p out && sh generate.sh
program: main.o limit.o size.o data.o
\t$(CC) -o $@ $^
"""
C_PROJECT = {
    "Makefile": MAKEFILE,
    "generate.sh": "echo '#define SIZE 4' >out/size.h\n",
    "include/limit.h": '#include "a b.h"\n',
    "include/a b.h": "#define LIMIT 2\n",
    "limit.c": '#include <limit.h>\n#if __has_include("x.h")\n#error x\n#endif\n_Static_assert(LIMIT == 2, "");\n',
    "size.c": '#include "size.h"\n_Static_assert(SIZE == 4, "");\nstatic int unused;\n',
    "data.c": '__asm__(".incbin \\"data.bin\\", 2, 2");\n',
    "data.bin": "abcd",
    "main.c": "int main(void) { return missing; }\n",
}
C_REPAIR = {"main.c": "int main(void) { return 0; }\n"}
C_BREAKING_EDITS = {
    "indirect header": {"include/a b.h": "#define LIMIT 3\n"},
    "flags": {"Makefile": MAKEFILE.replace("-Wall", "-Wall -Werror")},
    "generated header": {"generate.sh": "echo '#define SIZE 5' >out/size.h\n"},
    "generated header hides another": {"generate.sh": C_PROJECT["generate.sh"] + "echo '#error' >out/limit.h\n"},
    "header that is only tested for": {"x.h": "\n"},
    "deleted header": {"include/limit.h": None},
    "input of the assembler": {"data.bin": "a"},
}


def create_crate(name, dependencies=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{dependencies}'


RUST_PROJECT = {
    "Cargo.toml": create_crate("program", 'limit = { path = "limit" }\nsize = { path = "size" }\n') + "[workspace]\n",
    "src/main.rs": "fn main() { missing(); }\n",
    "limit/Cargo.toml": create_crate("limit"),
    "limit/src/lib.rs": 'const _: () = assert!(include_str!("limit.txt").len() == 2);\nmod inner;\n',
    "limit/src/inner.rs": "\n",
    "limit/src/limit.txt": "ab",
    "size/Cargo.toml": create_crate("size"),
    "size/build.rs": 'fn main() { println!("cargo:rerun-if-changed=build.rs");\n'
    'assert!(std::fs::read("undeclared.rs").unwrap().len() == 2); }\n',
    "size/undeclared.rs": "//",
    "size/src/lib.rs": "\n",
}
RUST_BREAKING_EDITS = {
    "module": {"limit/src/inner.rs": "fn\n"},
    "ambiguous module": {"limit/src/inner/mod.rs": "\n"},
    "included file": {"limit/src/limit.txt": "abc"},
    "undeclared input of a build script": {"size/undeclared.rs": "// longer"},
}
GO_PROJECT = {
    "go.mod": "module example.com/program\n\ngo 1.22\n",
    "main.go": 'package program\n\nimport _ "example.com/program/size"\n\nfunc Run() { missing() }\n',
    "size/size.go": 'package size\n\nimport "example.com/program/limit"\n\nvar Size int = limit.Limit\n',
    "limit/limit.go": "package limit\n\nconst Limit = 2\n",
}
TYPESCRIPT_PROJECT = {
    "tsconfig.json": '{"compilerOptions": {"outDir": "dist", "rootDir": "src", "lib": ["es5"]}, "include": ["src"]}',
    "src/main.ts": "export const value = missing;\n",
    "src/size.ts": 'import { limit } from "./limit";\nexport const size: number = limit;\n',
    "src/limit.ts": "export const limit = 2;\n",
}


@pytest.fixture(autouse=True)
def cache_every_build(monkeypatch):
    monkeypatch.setattr(workspace_module, "MIN_CACHED_BUILD_SECONDS", 0)


def apply_edits(tree, edits):
    for path, text in edits.items():
        tree.delete_file(path) if text is None else tree.write_bytes(path, text.encode())


def build_edits(workspace, edits):
    with workspace.fork() as fork:
        apply_edits(fork.tree, edits)
        return fork.run_build()


def check_cache(workspace, repair, breaking_edits):
    """Return the cached build of `repair`, after checking that each of `breaking_edits` fails either way."""
    uncached_repair = build_edits(workspace, repair)
    assert not [name for name, edits in breaking_edits.items() if build_edits(workspace, repair | edits).ok]
    assert not workspace.run_build().ok
    workspace.fill_cache()
    assert not [name for name, edits in breaking_edits.items() if build_edits(workspace, repair | edits).ok]
    cached_repair = build_edits(workspace, repair)
    assert cached_repair.ok, cached_repair.log
    assert cached_repair.artifacts == uncached_repair.artifacts
    return cached_repair


def open_toolchain_workspace(directory, files, script, seconds=300):
    require_tools(script)
    environment = choose_environment(Settings())
    return open_workspace(write_files(directory, files), script, environment=environment, seconds=seconds)


def test_c_objects_are_reused_with_their_warnings_unless_an_input_changed(tmp_path, image):
    environment = Environment(kind="image", image=image)
    with open_workspace(
        write_files(tmp_path, C_PROJECT), LOGGING_COMPILER, "make", environment=environment
    ) as opened_workspace:
        build = check_cache(opened_workspace, C_REPAIR, C_BREAKING_EDITS)
    assert [line.split()[-1] for line in build.log.splitlines() if line.startswith("compiled")] == ["main.c", "data.c"]
    assert [call.inputs for call in build.invocations if "unused" in call.stderr] == [("size.c",)]


def test_a_reused_object_comes_with_its_dependency_file(tmp_path, image):
    cmake = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(program main.c limit.c)\n"
    files = C_PROJECT | {"CMakeLists.txt": f"{cmake}include_directories(include)\n"}
    steps = LOGGING_COMPILER, "cmake -B out -G Ninja && ninja -C out"
    with open_workspace(
        write_files(tmp_path, files), *steps, environment=Environment(kind="image", image=image)
    ) as opened_workspace:
        opened_workspace.run_build()
        opened_workspace.fill_cache()
        apply_edits(opened_workspace.tree, C_REPAIR)
        build = opened_workspace.run_build()
        assert [line.split()[-1] for line in build.log.splitlines() if "compiled" in line] == ["/src/main.c"]
        with opened_workspace.fork() as judge:
            assert judge.run_build() is build
            apply_edits(judge.tree, C_BREAKING_EDITS["indirect header"])
            assert judge.run_build().diagnostics[0].file == "limit.c"


def test_a_command_in_one_sandbox_cannot_change_the_cache_of_another(tmp_path, image):
    environment = Environment(kind="image", image=image)
    with open_workspace(write_files(tmp_path, C_PROJECT), environment=environment) as workspace:
        workspace.run_build()
        workspace.fill_cache()
        assert workspace.run_script("for file in /.compile-fix/cache/c/*.o; do test -f $file && echo >$file; done").ok
        workspace.fill_cache()
        assert build_edits(workspace, C_REPAIR).ok


def test_rust_crates_are_reused_unless_an_input_changed(tmp_path, image):
    with open_toolchain_workspace(tmp_path, RUST_PROJECT, "cargo build --offline") as workspace:
        build = check_cache(workspace, {"src/main.rs": "fn main() {}\n"}, RUST_BREAKING_EDITS)
    assert "Compiling program" in build.log
    assert "Compiling limit" not in build.log


def test_go_packages_are_reused_unless_an_input_changed(tmp_path, image):
    breaking_edits = {"imported package": {"limit/limit.go": 'package limit\n\nconst Limit = ""\n'}}
    repair = {"main.go": GO_PROJECT["main.go"].replace("missing()", "")}
    with open_toolchain_workspace(tmp_path, GO_PROJECT, "go build -v ./...") as workspace:
        assert check_cache(workspace, repair, breaking_edits).log.split() == ["example.com/program"]


def test_typescript_outputs_are_complete_after_an_incremental_check(tmp_path, image):
    breaking_edits = {"imported module": {"src/limit.ts": 'export const limit = "";\n'}}
    script = "tsc\nls dist /.compile-fix/cache/tsc/*"
    with open_toolchain_workspace(tmp_path, TYPESCRIPT_PROJECT, script) as workspace:
        build = check_cache(workspace, {"src/main.ts": "export const value = 1;\n"}, breaking_edits)
    assert {"limit.js", "main.js", "size.js", "tsbuildinfo"} <= set(build.log.split())


@pytest.mark.skipif(not os.environ.get("SLOW_TESTS"), reason="starts Gradle nine times; set SLOW_TESTS=1")
def test_gradle_tasks_are_reused_unless_an_input_changed(tmp_path, image):
    files = {
        "settings.gradle": "include 'app', 'limit'\n",
        "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        "limit/build.gradle": "plugins { id 'java' }\n",
        "limit/src/main/java/Limit.java": "public class Limit { public static final int VALUE = 2; }\n",
        "app/build.gradle": "plugins { id 'java' }\ndependencies { implementation project(':limit') }\n",
        "app/src/main/java/Main.java": "class Main { byte value = missing; }\n",
        "app/src/main/java/Size.java": "class Size { byte value = Limit.VALUE; java.util.List raw; }\n",
    }
    flags = "compileJava.options.compilerArgs += ['-Xlint:rawtypes', '-Werror']\n"
    breaking_edits = {
        "inlined constant": {
            "limit/src/main/java/Limit.java": files["limit/src/main/java/Limit.java"].replace("2", "200")
        },
        "deleted class": {"limit/src/main/java/Limit.java": None},
        "flags": {"app/build.gradle": files["app/build.gradle"] + flags},
    }
    with open_toolchain_workspace(tmp_path, files, "gradle --offline --no-daemon classes", seconds=1800) as workspace:
        build = check_cache(workspace, {"app/src/main/java/Main.java": "class Main {}\n"}, breaking_edits)
    assert ":limit:compileJava FROM-CACHE" in build.log

"""Conformance tests for every registered plugin. A new plugin adds one sample."""

import re
from dataclasses import dataclass, field

import pytest

from compile_fix.analysis.commands import COMPILE_KINDS
from compile_fix.analysis.log import compile_triggers, scan_blocks
from compile_fix.diagnostics import parse_log
from compile_fix.navigator.detection import detect_builds
from compile_fix.records import DiagnosticKind
from compile_fix.registry import BUILD_SYSTEMS, FILE_TYPES, LANGUAGES, PLUGINS
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workflow.command_classifier import ScriptClassifier
from tests.support import create_repository


@dataclass
class Sample:
    files: dict = field(default_factory=dict)  # a minimal project, or a source file that defines the function `run`
    log: str = ""  # one error about the symbol `absent`
    kind: DiagnosticKind | None = None


SAMPLES = {
    "c": Sample(
        {"main.c": "int run(void) { return 0; }\n"},
        "main.c:4:5: error: 'absent' undeclared (first use in this function)",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "vcpkg": Sample({"vcpkg.json": "{}"}),
    "conan": Sample({"conanfile.txt": ""}),
    "rust": Sample(
        {"main.rs": "fn run() {}\n"},
        "error[E0425]: cannot find value `absent` in this scope\n --> main.rs:4:5",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "go": Sample(
        {"main.go": "package main\nfunc run() {}\n"}, "./main.go:4:5: undefined: absent", DiagnosticKind.UNRESOLVED_NAME
    ),
    "java": Sample(
        {"Main.java": "class Main { void run() {} }\n"},
        "[ERROR] /src/Main.java:[4,5] cannot find symbol\n  symbol:   variable absent",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "kotlin": Sample(
        {"Main.kt": "fun run() {}\n"},
        "e: file:///src/Main.kt:4:5 Unresolved reference 'absent'.",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "typescript": Sample(
        {"main.ts": "function run() {}\n"},
        "main.ts(4,5): error TS2304: Cannot find name 'absent'.",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "python": Sample(
        {"main.py": "def run(): ...\n"},
        'main.py:4: error: Name "absent" is not defined  [name-defined]',
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "csharp": Sample(
        {"Main.cs": "class Main { void run() {} }\n"},
        "Main.cs(4,5): error CS0103: The name 'absent' does not exist in the current context [/src/App.csproj]",
        DiagnosticKind.UNRESOLVED_NAME,
    ),
    "generic": Sample(log="main.swift:4:5: error: cannot find 'absent' in scope"),
    "cmake": Sample(
        {"CMakeLists.txt": "project(demo C)\n"},
        "CMake Error at CMakeLists.txt:3 (add_executable):\n  Cannot find source file:\n\n    absent\n",
        DiagnosticKind.MISSING_FILE,
    ),
    "meson": Sample(
        {"meson.build": "project('demo', 'c')\n"},
        'meson.build:3:0: ERROR: Dependency "absent" not found, tried pkgconfig',
        DiagnosticKind.MISSING_DEPENDENCY,
    ),
    "autotools": Sample(
        {"configure.ac": "AC_INIT([demo], [1])\n"},
        "checking for absent... no\nconfigure: error: a required program was not found",
        DiagnosticKind.MISSING_DEPENDENCY,
    ),
    "make": Sample(
        {"Makefile": "demo: demo.c\n"},
        "make: *** No rule to make target 'absent', needed by 'all'.  Stop.",
        DiagnosticKind.MISSING_FILE,
    ),
    "ninja": Sample(
        log="ninja: error: 'absent', needed by 'all', missing and no known rule to make it",
        kind=DiagnosticKind.MISSING_FILE,
    ),
    "other": Sample({"build.zig": ""}),
    "scons": Sample({"SConstruct": "Program('demo.c')\n"}),
    "waf": Sample({"waf": "", "wscript": ""}),
    "qmake": Sample({"demo.pro": "SOURCES = demo.cpp\n"}),
    "imake": Sample({"Imakefile": "SimpleProgramTarget(demo)\n"}),
    "cargo": Sample(
        {"Cargo.toml": ""}, "error: no matching package named `absent` found", DiagnosticKind.MISSING_DEPENDENCY
    ),
    "go_modules": Sample(
        {"go.mod": "module demo\n"},
        "main.go:4:2: no required module provides package absent; to add it:",
        DiagnosticKind.UNRESOLVED_IMPORT,
    ),
    "maven": Sample(
        {"pom.xml": ""},
        "[ERROR] Failed to execute goal on project a: Could not find artifact org.demo:absent:jar:1.0 in central",
        DiagnosticKind.MISSING_DEPENDENCY,
    ),
    "gradle": Sample(
        {"build.gradle": ""}, "   > Could not find org.demo:absent:1.0.", DiagnosticKind.MISSING_DEPENDENCY
    ),
    "dotnet": Sample(
        {"demo.csproj": ""},
        "/w/demo.csproj : error NU1101: Unable to find package absent. No packages exist with this id",
        DiagnosticKind.MISSING_DEPENDENCY,
    ),
    "npm": Sample(
        {"package.json": '{"scripts": {"build": "tsc"}}'},
        "npm error Missing: absent@1.0.0 from lock file",
        DiagnosticKind.STALE_LOCKFILE,
    ),
    "uv": Sample(
        {"pyproject.toml": "[tool.mypy]\n"},
        "ERROR: No matching distribution found for absent==1.0",
        DiagnosticKind.MISSING_DEPENDENCY,
    ),
    "script": Sample({"build.sh": "cc demo.c\n"}),
}


def parametrize_plugins(plugins):
    return pytest.mark.parametrize("plugin", plugins, ids=lambda plugin: plugin.name)


def test_every_plugin_has_a_unique_name_and_a_sample():
    assert sorted(plugin.name for plugin in PLUGINS) == sorted(SAMPLES)
    assert all(re.fullmatch(r"[a-z_]+", plugin.name) and plugin.display_name for plugin in PLUGINS)


def test_fixers_and_guards_have_unique_names():
    fixers = [fixer for plugin in PLUGINS for fixer in plugin.load_fixers()]
    guards = [guard for plugin in PLUGINS for guard in plugin.load_guards()]
    assert len({fixer.NAME for fixer in fixers}) == len(fixers)
    assert len({guard.NAME for guard in guards}) == len(guards)


@parametrize_plugins(PLUGINS)
def test_triggers_start_with_a_literal_character(plugin):
    assert [
        trigger for trigger in plugin.log_triggers if re.match(r"[.^$(\[]|\\\w", trigger) or trigger[1] in "?*{"
    ] == []


@parametrize_plugins([plugin for plugin in PLUGINS if plugin.log_triggers])
def test_own_triggers_select_the_sample_error_and_no_other_plugin_claims_it(plugin):
    sample = SAMPLES[plugin.name]
    lines = scan_blocks([f"{sample.log}\n"], compile_triggers(plugin.log_triggers))
    [own] = filter(None, map(plugin.parse_diagnostic, lines))
    [parsed] = parse_log(sample.log)
    assert (own.kind, own.symbol.removeprefix("org.demo:")) == (sample.kind, "absent")
    assert (parsed.tool, parsed.kind, parsed.message) == (own.tool, own.kind, own.message)


@parametrize_plugins([language for language in LANGUAGES if language.source_suffixes])
def test_a_language_parses_its_source_file(plugin):
    [(path, text)] = SAMPLES[plugin.name].files.items()
    assert FILE_TYPES.find_language(path) is plugin and FILE_TYPES.is_compilation_unit(path)
    [symbol] = plugin.parse_source(path, text.encode()).list_symbols("run")
    assert (symbol.kind, symbol.is_definition) == ("function", True)


@parametrize_plugins(LANGUAGES)
def test_a_language_parses_empty_and_binary_files(plugin):
    for data in (b"", bytes(range(256))):
        assert plugin.parse_source("file", data).list_symbols("run") == []


@parametrize_plugins([system for system in BUILD_SYSTEMS if system.manifest_globs])
def test_a_build_system_owns_its_manifest(plugin):
    assert plugin in map(FILE_TYPES.find_build_system, SAMPLES[plugin.name].files)


@parametrize_plugins(
    [system for system in BUILD_SYSTEMS if SAMPLES[system.name].files and system.name not in ("vcpkg", "conan")]
)
def test_a_build_system_detects_steps_that_are_classified_as_a_build(plugin, tmp_path):
    with Snapshot.from_directory(create_repository(tmp_path, SAMPLES[plugin.name].files)) as snapshot:
        tree = snapshot.create_tree()
        [build] = detect_builds(tree)
        assert (build.tool, build.directory) == (plugin.name, ".")
        assert ScriptClassifier(tree, "/src").classify_script("\n".join(build.scripts)) & COMPILE_KINDS

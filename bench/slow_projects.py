"""Generated projects that take 30 s or more to build on two cores.

Each lacks one import in the module `report`, which a tenth of the other modules use.
"""

import json
from collections.abc import Callable
from typing import NamedTuple


class Project(NamedTuple):
    files: dict[str, str]
    build: str
    image_case: str  # the benchmark case whose image has the toolchain
    broken_path: str
    missing_line: str  # goes before the line `// imports`


def repeat_template(template: str, count: int) -> str:
    return "".join(template.replace("@", str(index)) for index in range(count))


def create_cpp_project(count: int) -> Project:
    includes = "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "sstream", "string", "vector"))
    function = """std::string describe_#_@(std::vector<std::string> words) {
    std::map<std::string, int> counts;
    for (auto &word : words) counts[word] += @;
    std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() % (@ + 2) < b.size() % (@ + 2); });
    std::ostringstream text;
    for (auto &[word, count] : counts) text << word << count;
    return text.str();
}
"""
    files = {
        f"src/module{index}.cpp": includes + repeat_template(function.replace("#", str(index)), 2)
        for index in range(count)
    }
    files["src/report.cpp"] = "// imports\nint count_items() { return std::vector<int>{1, 2}.size(); }\n"
    files["src/main.cpp"] = "int count_items();\nint main() { return count_items() - 2; }\n"
    header = "cmake_minimum_required(VERSION 3.20)\nproject(program CXX)\n"
    files["CMakeLists.txt"] = f"{header}add_executable(program {' '.join(files)})\n"
    build = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release && ninja -C build"
    return Project(files, build, "link-order", "src/report.cpp", "#include <vector>")


def create_rust_project(count: int) -> Project:
    def create_manifest(name: str, dependencies: list[str]) -> str:
        lines = "".join(f'{other} = {{ path = "../{other}" }}\n' for other in dependencies)
        return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\n{lines}'

    function = """#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item@(pub String, pub u32);
pub fn describe_@(mut items: Vec<Item@>) -> String {
    items.sort();
    format!("{:?}", items.into_iter().map(|item| (item, @)).collect::<std::collections::BTreeMap<_, _>>())
}
"""
    names = [f"module{index}" for index in range(count)]
    files = {"Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = {json.dumps([*names, "report", "program"])}\n'}
    for index, name in enumerate(names):
        files[f"{name}/Cargo.toml"] = create_manifest(name, [] if index % 10 else ["report"])
        files[f"{name}/src/lib.rs"] = repeat_template(function, 5)
    files["report/Cargo.toml"] = create_manifest("report", [])
    files["report/src/lib.rs"] = "// imports\npub fn create_index() -> BTreeSet<u32> {\n    BTreeSet::new()\n}\n"
    files["program/Cargo.toml"] = create_manifest("program", names)
    files["program/src/main.rs"] = "fn main() {}\n"
    line = "use std::collections::BTreeSet;"
    return Project(files, "cargo build --release --offline", "rust-trait-import-missing", "report/src/lib.rs", line)


def create_go_project(count: int) -> Project:
    function = """type Item@ struct{ Name string; Count [@ + 1]int }

func Describe@(items []Item@) string {
	slices.SortFunc(items, func(a, b Item@) int { return a.Count[0] - b.Count[0] })
	return fmt.Sprint(items)
}
"""
    files = {"go.mod": "module example.com/program\n\ngo 1.22\n"}
    for index in range(count):
        imports = '"fmt"; "slices"' + ("" if index % 10 else '; _ "example.com/program/report"')
        files[f"module{index}/items.go"] = (
            f"package module{index}\n\nimport ({imports})\n\n{repeat_template(function, 20)}"
        )
    files["report/report.go"] = "package report\n\n// imports\n\nfunc Format(n int) string { return strconv.Itoa(n) }\n"
    return Project(files, "go build ./...", "go-missing-import", "report/report.go", 'import "strconv"')


def create_typescript_project(count: int) -> Project:
    function = """export interface Item@ { name@: string; count: number; tags: { label@: string }[] }
export function describe@(items: Partial<Item@>[]) {
  const pairs = items.flatMap((item) => item.tags ?? []).map((tag, index) => [tag.label@, { ...tag, index }] as const);
  return Promise.all([...new Map(pairs).values()].map(async (tag) => Object.entries(tag))).then((all) => all.flat());
}
"""
    options = {"strict": True, "target": "es2022", "module": "preserve", "rootDir": "src", "outDir": "dist"}
    files = {
        "package.json": json.dumps({"scripts": {"build": "tsc"}, "devDependencies": {"typescript": "6"}}),
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/limit.ts": "export const MAX_ITEMS = 2;\n",
        "src/report.ts": "// imports\nexport const capacity = MAX_ITEMS * 2;\n",
    }
    for index in range(count):
        imports = "" if index % 10 else 'export { capacity } from "./report";\n'
        files[f"src/module{index}.ts"] = imports + repeat_template(function, 20)
    line = 'import { MAX_ITEMS } from "./limit";'
    return Project(files, "npm install && npm run build", "ts-missing-import", "src/report.ts", line)


# Each with its number of modules.
PROJECTS: dict[str, tuple[Callable[[int], Project], int]] = {
    "C++": (create_cpp_project, 40),
    "Rust": (create_rust_project, 30),
    "Go": (create_go_project, 60),
    "TypeScript": (create_typescript_project, 400),
}

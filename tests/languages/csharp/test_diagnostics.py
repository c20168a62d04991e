from compile_fix.diagnostics import classify_log, format_headline, parse_log
from tests.support.compilers import collect_errors, find_error

PROJECT = {
    "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
    "App.csproj": """
        <Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
          <TargetFramework>net10.0</TargetFramework>
          <Nullable>enable</Nullable>
        </PropertyGroup></Project>
    """,
}


def test_each_error_is_reported_once_with_its_code(tmp_path):
    source = """
        class Box { int secret = 1; public int Get() => secret; }
        class Program
        {
            static int Add(int first, int second) => first + second;
            static void Run(Box box, string? text)
            {
                _ = new StringBuilder(); // expect: unresolved_name StringBuilder
                box.Absent(); // expect: unresolved_name Absent
                _ = box.secret; // expect: inaccessible secret
                Add(1); // expect: signature_mismatch Add
                Add("one", 2); // expect: type_mismatch
                _ = text.Length; // expect: type_mismatch
                var total = 1; // expect: unused total
            }
        }
    """
    command = "dotnet build -warnaserror -p:TreatWarningsAsErrors=true --disable-build-servers"
    errors = collect_errors(tmp_path, {**PROJECT, "src/Program.cs": source}, command)
    unused = find_error(errors, "total")
    assert unused.column == 13
    assert format_headline(unused).endswith("'total' is assigned but its value is never used [CS0219]")


def test_a_windows_path_with_parentheses_and_a_target_framework():
    line = r"  3>D:\a\app (x86)\A.cs(7,3,7,9): error CS0103: No 'x' [D:\a\A.csproj::TargetFramework=net9.0]"
    [error] = parse_log(line, root=r"D:\a")
    assert (error.file, error.line, error.message) == ("app (x86)/A.cs", 7, "No 'x'")


def test_a_whitespace_finding_is_no_build_failure():
    log = "/src/A.cs(3,1): error WHITESPACE: Fix whitespace formatting. Delete 4 characters. [/src/A.csproj]\n"
    assert classify_log(log).kind == "unknown"

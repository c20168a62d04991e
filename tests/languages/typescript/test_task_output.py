import json

import pytest

from compile_fix.diagnostics import parse_log
from tests.conftest import require_tools
from tests.support.compilers import collect_errors, list_note_messages

WORKSPACE = {
    "package.json": json.dumps({"name": "root", "workspaces": ["packages/*"]}),
    "pnpm-workspace.yaml": "packages: [packages/*]\n",
    "turbo.json": '{"tasks": {"build": {}}}',
}
for name in ("api", "web"):
    WORKSPACE |= {
        f"packages/{name}/package.json": json.dumps(
            {"name": f"@demo/{name}", "version": "1.0.0", "scripts": {"build": "tsc"}}
        ),
        f"packages/{name}/tsconfig.json": '{"compilerOptions": {"noEmit": true, "lib": ["es5"]}}',
        f"packages/{name}/src/index.ts": f"{name}(); // expect: unresolved_name {name}",
    }


@pytest.mark.parametrize("command", ["pnpm -r --no-bail build", "npm run build --workspaces"])
def test_paths_are_relative_to_the_workspace(tmp_path, command):
    require_tools("tsc")
    collect_errors(tmp_path, WORKSPACE, command)


@pytest.mark.parametrize("github_actions", ["", "true"])
def test_turborepo_with_prefixes_and_with_groups(tmp_path, github_actions):
    require_tools("tsc")
    root = {"name": "root", "workspaces": ["packages/*"], "packageManager": "npm@11.0.0"}
    files = WORKSPACE | {"package.json": json.dumps(root)}
    collect_errors(tmp_path, files, "turbo run build --continue", GITHUB_ACTIONS=github_actions)


def test_notes_skip_the_interleaved_lines_of_another_task():
    log = """\
api: > api@1.0.0 build /work/packages/api
web: > web@1.0.0 build /work/packages/web
api: src/a.ts:1:2 - error TS2322: Type 'A' is not assignable to type 'B'.
web:   Compiling
api:   Types of property 'x' are incompatible.
"""
    [error] = parse_log(log, root="/work")
    assert error.file == "packages/api/src/a.ts"
    assert list_note_messages(error) == ["Types of property 'x' are incompatible."]

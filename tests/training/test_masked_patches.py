from compile_fix.settings import Settings
from compile_fix.training.replay import replay_task
from compile_fix.training.tasks import read_tasks
from tests.support import create_repository, write_files
from tests.support.episodes import BROKEN, GOOD, export_tasks

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "abcdefgh\n" * 8 + "-----END RSA PRIVATE KEY-----"


def test_replay_restores_redacted_diff_lines(tmp_path):
    usage = 'char *usage = "ftp://user:password@host";\nchar *url = "https://alice:hunter22@host";\n'
    project = create_repository(tmp_path / "project", {"sum.c": usage + GOOD})
    write_files(project, {"sum.c": f"{usage}{BROKEN}/*\n{KEY}\n*/\n"})
    tasks = export_tasks(tmp_path, project)
    assert "hunter22" not in tasks.read_text() and "abcdefgh" not in tasks.read_text()
    [record] = read_tasks(tasks)
    with replay_task(record, Settings(sandbox="host")) as prepared:
        assert prepared.workspace.tree.read_text("sum.c").startswith(usage + BROKEN)

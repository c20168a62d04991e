import shutil
import subprocess

from lxml import html

from compile_fix.records import Candidate
from compile_fix.training import viewer
from tests.conftest import require
from tests.support import COMMAND, run_cli
from tests.support.episodes import PATCH, READ, RIGHT, create_episode, create_task

MARKUP = "</pre></details><script>document.title = 'ran'</script><img src=x><b>\x1b]0;title\x07"


def run_show(*arguments):
    return subprocess.run([COMMAND, "show", *arguments], capture_output=True, text=True)


def test_show_prints_episode(tmp_path):
    shown = run_show(create_episode(tmp_path, (READ, MARKUP), RIGHT, scores=[0.25]).path).stdout
    assert all(words in shown for words in ("fixed: ", "reward: 1", "score 0.25", "<script>", "+    return result;"))
    assert "\x1b" not in shown


def test_show_prints_store_summary(tmp_path):
    create_episode(tmp_path, READ, RIGHT)
    create_episode(tmp_path, RIGHT, reward=None)
    create_episode(tmp_path, READ, reward=0, cause="repetition")
    (tmp_path / "notes.txt").touch()
    _, summary = run_cli("show", tmp_path)
    assert summary["message"] == "3 episodes, 450 tokens, $0.04."
    assert summary["rewards"] == {"1": 1, "null": 1, "0": 1}
    assert summary["by_exit_cause"] == {"submitted": {"fixed": 1, "rejected": 1}, "repetition": {"unfixed": 1}}
    completed_process = run_show(tmp_path)
    assert ("renamed_symbol" in completed_process.stdout, "notes.txt" in completed_process.stderr) == (True, True)
    assert run_cli("show", tmp_path / "absent.json")[0] == 2


def test_html_page_limits_episode_count(tmp_path, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_EPISODES_PER_PAGE", 2)
    for _ in range(3):
        create_episode(tmp_path, RIGHT)
    viewer.write_page(viewer.Overview.from_path(tmp_path), tmp_path / "page.html")
    page = html.parse(tmp_path / "page.html").getroot()
    assert (len(page.find_class("episode")), page.xpath("//td/text()")) == (2, ["3", "3", "3"])


def test_html_page_escapes_markup(tmp_path):
    require(shutil.which("chromium"), "needs Chromium")
    candidate = Candidate(patch=PATCH.replace(b"total", MARKUP.encode()), recipe=create_task().recipe, author="model")
    create_episode(
        tmp_path / "store", (READ, MARKUP), RIGHT, scores=[0, 1], prompt=MARKUP, message=MARKUP, candidate=candidate
    )
    assert run_show(tmp_path / "store", "--html", tmp_path / "page.html").returncode == 0

    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", *offline]
    dom = subprocess.run([*browser, "--dump-dom", (tmp_path / "page.html").as_uri()], capture_output=True, timeout=120)
    page = html.fromstring(dom.stdout)
    assert page.findtext("head/title") == "compile-fix episodes"
    assert page.xpath("//script | //*[@src] | //*[@href]") == []
    assert page.text_content().count("<script>document.title") == 4
    assert [step.get("style") for step in page.find_class("scored")] == ["--score: 0.0", "--score: 1.0"]
    assert "+    return result;" in page.xpath("//ins/text()")

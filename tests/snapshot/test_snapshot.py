import resource
import shutil

import pytest

from compile_fix.errors import InvalidInputError
from compile_fix.records import Diagnostic, Source
from compile_fix.snapshot import listing
from compile_fix.snapshot.applying import apply_to_working_tree
from compile_fix.snapshot.checkout import check_out_source
from compile_fix.snapshot.omissions import describe_unfetched_files
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import commit_files, create_repository, run_git, write_files


@pytest.fixture
def repo(tmp_path):
    return create_repository(tmp_path / "my répo", {"a.c": "old\n", ".gitignore": ".env\n"}, {"a.c": "new\n"})


def read_snapshot(path, base=None):
    with Snapshot.from_directory(path, base) as snapshot:
        return snapshot.create_tree().files, snapshot.breaking_diff


def test_a_clean_tree_is_compared_with_its_parent(repo):
    assert b"-old\n+new\n" in read_snapshot(repo)[1]


def test_a_dirty_tree_is_compared_with_head_untracked_sources_included(repo):
    write_files(repo, {"a.c": "newer\n", "b.c": "added\n"})
    files, diff = read_snapshot(repo)
    assert files == [".gitignore", "a.c", "b.c"]
    assert b"-new\n+newer\n" in diff
    assert b"+added\n" in diff


def test_a_stray_note_does_not_hide_the_breaking_commit(repo):
    write_files(repo, {"fix.patch": "x\n"})
    assert b"-old\n+new\n" in read_snapshot(repo)[1]


def test_nothing_is_written_to_the_users_repository(repo):
    write_files(repo, {"b.c": "added\n"})
    state = lambda: {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}  # noqa: E731
    before = state()
    read_snapshot(repo)
    assert state() == before


def test_ignored_files_and_earlier_builds_stay_behind(repo):
    write_files(repo, {".env": "KEY=1", "a.o": "", "build/CMakeCache.txt": "", "build/config.h": "", "app": "\x7fELF"})
    (repo / "app").chmod(0o755)
    assert read_snapshot(repo)[0] == [".gitignore", "a.c"]


def test_without_git_ignored_files_are_kept_only_if_the_build_refers_to_them(repo):
    shutil.rmtree(repo / ".git")
    ignored = {"configure": "aux/install-sh .env\n", "aux/install-sh": "", ".env": "", "users.csv": "", "keys.h": ""}
    write_files(repo, {".gitignore": "\n".join(ignored), **ignored})
    assert read_snapshot(repo) == ([".gitignore", "a.c", "aux/install-sh", "configure"], b"")


def test_first_commits_shallow_clones_and_worktrees(repo, tmp_path):
    run_git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    run_git(repo, "worktree", "add", "-q", tmp_path / "linked")
    unborn = write_files(tmp_path / "unborn", {"a.c": ""})
    run_git(unborn, "init", "-q")
    assert read_snapshot(tmp_path / "shallow") == ([".gitignore", "a.c"], b"")
    assert read_snapshot(tmp_path / "linked") == read_snapshot(repo)
    assert read_snapshot(unborn) == (["a.c"], b"")


def test_a_subdirectory_brings_its_repository(repo):
    commit_files(repo, {"app/main.c": ""})
    with Snapshot.from_directory(repo / "app") as snapshot:
        assert (snapshot.subdirectory, snapshot.create_tree().exists("a.c")) == ("app", True)


def test_an_unknown_base_is_refused(repo):
    with pytest.raises(InvalidInputError, match="no commit"):
        read_snapshot(repo, "--output=x")


def test_links_are_never_read_through(repo, tmp_path):
    write_files(tmp_path, {"outside/secret": "secret"})
    (repo / "file").symlink_to(tmp_path / "outside/secret")
    (repo / "folder").symlink_to(tmp_path / "outside")
    (repo / "alias.c").symlink_to("a.c")
    with Snapshot.from_directory(repo) as snapshot:
        tree = snapshot.create_tree()
        assert [tree.resolve_path(path) for path in ("alias.c", "file", "folder/secret")] == ["a.c", None, None]
        assert tree.search_lines("secret") == []
        for path in ("file", "folder/secret", "folder/new", "../new", "/new", ".git/config"):
            with pytest.raises(InvalidInputError):
                tree.read_bytes(path)
            with pytest.raises(InvalidInputError):
                tree.write_bytes(path, b"x")


def test_submodules_are_copied_or_named(repo, tmp_path):
    library = create_repository(tmp_path / "library", {"lib.h": ""})
    run_git(repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "vendor/library")
    commit_files(repo, {})
    assert "vendor/library/lib.h" in read_snapshot(repo)[0]
    run_git(repo, "submodule", "-q", "deinit", "--all")
    error = Diagnostic(tool="compiler", message="", text="library/lib.h: No such file or directory")
    with Snapshot.from_directory(repo) as snapshot:
        assert "git submodule update" in describe_unfetched_files(snapshot, [error])


def test_an_lfs_pointer_is_named(repo):
    commit_files(repo, {"table.h": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"})
    with Snapshot.from_directory(repo) as snapshot:
        assert "git lfs pull" in describe_unfetched_files(
            snapshot, [Diagnostic(tool="compiler", message="", file="table.h")]
        )


def test_limits_are_named(repo, monkeypatch):
    with (repo / "huge").open("w") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(InvalidInputError, match="limit of 2 GB"):
        read_snapshot(repo)
    monkeypatch.setattr(listing, "MAX_TREE_FILES", 2)
    with pytest.raises(InvalidInputError, match="limit is 2 files"):
        read_snapshot(repo)


def test_the_last_good_tree(repo):
    commit_files(repo, {"a.c": None, "b.c": "b\n"})
    with Snapshot.from_directory(repo) as snapshot:
        tree = snapshot.create_last_green_tree()
        assert (tree.files, tree.read_bytes("a.c")) == ([".gitignore", "a.c"], b"new\n")


def test_writing_back_keeps_modes_and_never_overwrites_newer_work(repo):
    (repo / "a.c").chmod(0o600)
    with Snapshot.from_directory(repo) as snapshot:
        tree = snapshot.create_tree()
        tree.write_bytes("a.c", b"fixed\n")
        apply_to_working_tree(snapshot.root, tree)
        assert ((repo / "a.c").read_text(), (repo / "a.c").stat().st_mode & 0o777) == ("fixed\n", 0o600)
        with pytest.raises(InvalidInputError, match="changed during the repair"):
            apply_to_working_tree(snapshot.root, tree)


def test_a_failed_write_changes_no_file(repo):
    with Snapshot.from_directory(repo) as snapshot:
        tree = snapshot.create_tree()
        tree.write_bytes("a.c", b"fixed\n")
        tree.write_bytes("new/large.c", b"int x;\n" * 1000)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(InvalidInputError, match="no file was changed"):
                apply_to_working_tree(snapshot.root, tree)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run_git(repo, "status", "--porcelain", "--ignored") == ""
    assert not (repo / "new").exists()


def test_checkout_recreates_a_merge_and_uncommitted_work(repo, tmp_path):
    run_git(repo, "checkout", "-q", "-b", "topic")
    head = commit_files(repo, {"topic.c": ""})
    run_git(repo, "checkout", "-q", "main")
    base = commit_files(repo, {"main.c": ""})
    write_files(repo, {"latin.c": b"caf\xe9\r\n"})
    with Snapshot.from_directory(repo) as snapshot:
        source = Source(repository=str(repo), commit=head, merged_with=base, uncommitted=snapshot.source.uncommitted)
    check_out_source(source, tmp_path / "copy")
    assert read_snapshot(tmp_path / "copy")[0] == [".gitignore", "a.c", "latin.c", "main.c", "topic.c"]
    assert (tmp_path / "copy/latin.c").read_bytes() == b"caf\xe9\r\n"


def test_a_tree_of_many_files_is_copied_whole_and_removed(tmp_path):
    write_files(tmp_path, {f"{number}.c": f"int n{number};\n" for number in range(1001)})
    with Snapshot.from_directory(tmp_path) as snapshot:
        tree = snapshot.create_tree()
        assert (len(tree.files), [match.file for match in tree.search_lines("n1000")]) == (1001, ["1000.c"])
    assert not tree.base.directory.exists()

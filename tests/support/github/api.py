"""The REST operations, each named after its id in the description. Each returns a status and a value."""

import base64
import re

from tests.support.github.state import BASE_REPOSITORY, BOT, RepositoryState

MAX_BODY_CHARACTERS = 65_536


class HttpError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def _find_item(items, **expected):
    for item in items:
        if all(str(item[key]) == value for key, value in expected.items()):
            return item
    raise HttpError(404, "Not Found")


class Api(RepositoryState):
    """A list operation returns all items, and the server paginates them."""

    def get_repos(self):
        return 200, BASE_REPOSITORY | {"default_branch": "main"}

    def get_collaborator_permission_level(self, login):
        return 200, {"permission": self.permissions.get(login, "read")}

    # Actions

    def list_workflow_runs_for_repo(self, branch=None, status=None, head_sha=None, event=None, **_):
        runs = [
            run
            for run in reversed(self.runs)
            if branch in (None, run["head_branch"]) and head_sha in (None, run["head_sha"])
            if status in (None, run["status"], run["conclusion"]) and event in (None, run["event"])
        ]
        return 200, {"workflow_runs": runs}

    def get_workflow_run(self, id):
        return 200, _find_item(self.runs, id=id)

    def list_jobs_for_workflow_run_attempt(self, id, attempt):
        return 200, {"jobs": self.jobs[_find_item(self.runs, id=id, run_attempt=attempt)["id"]]}

    def download_job_logs_for_workflow_run(self, id):
        return self._redirect_to_blob(f"log/{id}")

    def list_artifacts_for_repo(self, name=None):
        return 200, {"artifacts": [item for item in reversed(self.artifacts) if name in (None, item["name"])]}

    def download_artifact(self, id, _format):
        return self._redirect_to_blob(f"artifact/{id}")

    def _redirect_to_blob(self, blob):
        if self.blobs.get(blob) is None:
            raise HttpError(410, "Gone")
        return 302, f"{self.server_url}/storage/{blob}"

    # Git Data

    def get_ref(self, ref):
        if not (sha := self.branches.get(ref.removeprefix("heads/"))):
            raise HttpError(404, "Not Found")
        return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}}

    def create_ref(self, ref, sha):
        if ref.removeprefix("refs/heads/") in self.branches:
            raise HttpError(422, "Reference already exists")
        self.run_git_bytes("update-ref", ref, sha)
        return 201, self.get_ref(ref.removeprefix("refs/"))[1]

    def update_ref(self, ref, sha, force):
        branch = ref.removeprefix("heads/")
        assert not force
        if self.run_git_text("merge-base", self.branches[branch], sha) != self.branches[branch]:
            raise HttpError(422, "Update is not a fast forward")
        self.run_git_bytes("update-ref", f"refs/{ref}", sha)
        return self.get_ref(ref)

    def delete_ref(self, ref):
        branch = ref.removeprefix("heads/")
        if branch not in self.branches:
            raise HttpError(422, "Reference does not exist")
        self.run_git_bytes("update-ref", "-d", f"refs/{ref}")
        for pull in self.pulls:
            if pull["head"]["ref"] == branch:
                pull["state"] = "closed"
        return 204, None

    def create_blob(self, content, encoding="utf-8"):
        data = base64.b64decode(content) if encoding == "base64" else content.encode()
        return 201, {"sha": self.run_git_text("hash-object", "-w", "--stdin", input=data)}

    def create_tree(self, tree, base_tree="--empty"):
        env = {"GIT_INDEX_FILE": str(self.root / "index")}
        rows = [f"{item['mode']} {item['sha']}\t" if item["sha"] else f"0 {'0' * 40}\t" for item in tree]
        listing = "".join(f"{row}{item['path']}\0" for row, item in zip(rows, tree, strict=True))
        self.run_git_bytes("read-tree", base_tree, env=env)
        self.run_git_bytes("update-index", "-z", "--index-info", input=listing.encode(), env=env)
        return 201, {"sha": self.run_git_text("write-tree", env=env)}

    def create_commit(self, message, tree, parents, author=None):
        env = {f"GIT_AUTHOR_{key.upper()}": value for key, value in (author or {}).items()}
        sha = self.run_git_text(
            "commit-tree", tree, *(f"-p{item}" for item in parents), input=message.encode(), env=env
        )
        return 201, self.get_commit(sha)[1]

    def get_commit(self, sha):
        return 200, {"sha": sha, "tree": {"sha": self.run_git_text("rev-parse", f"{sha}^{{tree}}")}}

    # Pull requests

    def list_pulls(self, state="open", head=None, base=None, **_):
        pulls = [
            pull
            for pull in reversed(self._refresh_pulls())
            if state in ("all", pull["state"]) and base in (None, pull["base"]["ref"])
            if head in (None, f"{pull['head']['repo']['full_name'].split('/')[0]}:{pull['head']['ref']}")
        ]
        return 200, pulls

    def get_pulls(self, number):
        return 200, _find_item(self._refresh_pulls(), number=number)

    def _refresh_pulls(self):
        branches = self.branches
        for pull in self.pulls:
            if pull["state"] == "open" and pull["head"]["repo"] == BASE_REPOSITORY:
                pull["head"]["sha"] = branches.get(pull["head"]["ref"], pull["head"]["sha"])
        return self.pulls

    def create_pulls(self, head, base, title, body, draft=False):
        if not self.may_open_pulls:
            raise HttpError(403, "GitHub Actions is not permitted to create or approve pull requests.")
        if self.list_pulls(head=f"acme:{head}", base=base)[1]:
            raise HttpError(422, f"A pull request already exists for acme:{head}.")
        assert len(body) <= MAX_BODY_CHARACTERS and {head, base} <= set(self.branches)
        return 201, self.add_pull(head, base, author=BOT["login"], title=title, body=body, draft=draft)

    def create_review(self, number, **review):
        pull = _find_item(self.pulls, number=number)
        for comment in review["comments"]:
            diff = self.run_git_text("diff", f"{pull['base']['sha']}...{pull['head']['sha']}", "--", comment["path"])
            hunks = [(int(start), int(size or 1)) for start, size in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)]
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            if not any(start <= first and last < start + size for start, size in hunks):
                raise HttpError(422, "Line could not be resolved")
        self.reviews.append(review)
        return 200, {"id": next(self.ids)}

    def list_review_comments(self, _number):
        return 200, [{"body": item["body"]} for review in self.reviews for item in review["comments"]]

    # Comments

    def list_comments(self, number):
        return 200, [comment for comment in self.comments if comment["issue"] == int(number)]

    def create_comment(self, number, body):
        assert len(body) <= MAX_BODY_CHARACTERS
        return 201, self.add_comment(int(number), body, BOT["login"])

    def update_comment(self, id, body):
        comment = _find_item(self.comments, id=id)
        comment["body"] = body
        return 200, comment

    def create_for_issue_comment(self, id, content):
        self.reactions.append((int(id), content))
        return 201, {"content": content}

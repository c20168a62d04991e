"""In-memory repositories, and workflows created from a list of steps."""

from dataclasses import dataclass
from textwrap import dedent, indent

from compile_fix import workflow
from compile_fix.errors import InvalidInputError

WORKFLOW_PATH = ".github/workflows/ci.yml"


@dataclass
class InMemoryFiles:
    contents: dict

    @property
    def files(self):
        return sorted(self.contents)

    def read_bytes(self, path):
        if path not in self.contents:
            raise InvalidInputError(f"{path} is missing.")
        content = self.contents[path]
        return dedent(content).encode() if isinstance(content, str) else content


def parse_jobs(text, files=None, **trigger):
    return workflow.list_matrix_jobs(
        InMemoryFiles({WORKFLOW_PATH: text} | (files or {})),
        WORKFLOW_PATH,
        workflow.Trigger(repository="octo/demo", **trigger),
    )


def create_workflow(steps):
    return "on: push\njobs:\n  build:\n    runs-on: ubuntu-latest\n    steps:\n" + indent(dedent(steps), " " * 6)

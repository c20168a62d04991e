"""A GitHub server on the loopback interface: REST, git over HTTP and log storage, backed by a bare repository.

Every request and response is validated against GitHub's OpenAPI description, so a test needs the `shared` fixture.
"""

from tests.support.github.jobs import Job, create_job_log
from tests.support.github.server import GitHub

__all__ = ["GitHub", "Job", "create_job_log"]

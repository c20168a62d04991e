"""Replayed jobs in real sandboxes, from the workflow file to a verified patch."""

import ssl
import subprocess
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address
from threading import Thread

import pytest

from compile_fix import pipeline, workflow
from compile_fix.agent import Session
from compile_fix.records import Environment, Outcome, Recipe
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace import Workspace
from tests.support import commit_files, create_repository, write_files
from tests.support.models import ModelServer, create_tool_call
from tests.workflow.support import WORKFLOW_PATH, create_workflow


def repair_workflow(tmp_path, image, steps, files, breaking_files=None, **settings):
    session = Session.from_settings(Settings(**settings))
    repository = create_repository(tmp_path / "repo", files | {WORKFLOW_PATH: create_workflow(steps)})
    if breaking_files:
        commit_files(repository, breaking_files)
    with Snapshot.from_directory(repository) as snapshot:
        (matrix_job,) = workflow.list_matrix_jobs(snapshot.create_tree(), WORKFLOW_PATH, workflow.Trigger())
        environment = Environment(kind="image", image=image, root=matrix_job.root)
        with Workspace(snapshot.create_tree(), Recipe(environment=environment), session.deadline) as scratch:
            recipe = workflow.create_job_recipe(matrix_job, environment, scratch.run_step, ["Set up job", "Build"])
        return pipeline.fix_build(session, snapshot, [recipe], environment=environment)


def test_a_test_that_already_failed_in_the_build_step_does_not_fail_the_repair(tmp_path, image):
    steps = """
    - uses: actions/checkout@v4
    - {uses: egor-tensin/setup-gcc@v1, id: gcc, with: {version: 14}}
    - uses: mozilla-actions/sccache-action@v1
    - run: |
        sudo mkdir /opt/sdk && echo '#define ZERO 0' | sudo tee /opt/sdk/sdk.h
        echo "CFLAGS=-I$(dirname /opt/sdk/sdk.h)" >> "$GITHUB_ENV"
    - name: Build
      run: make CC='sccache ${{ steps.gcc.outputs.gcc }}' && make check
    """
    files = {
        "Makefile": "main:\ncheck: main\n\t./main\n",
        "main.c": "#include <sdk.h>\n\nint main(void) { return 5 + ZERO; }\n",
    }
    breaking_files = {"main.c": files["main.c"].replace("5", 'strlen("fails")')}
    result = repair_workflow(tmp_path, image, steps, files, breaking_files, model="none")
    assert result.outcome is Outcome.FIXED, result.message
    assert b"+#include <string.h>" in result.candidate.patch


@pytest.fixture
def downloads(tmp_path, image):
    """An HTTPS server on the engine's bridge. Gives the URL of an archive, its certificate, and the requests so far."""
    routes = subprocess.check_output(["docker", "run", "--rm", image, "cat", "/proc/net/route"], text=True)
    address = IPv4Address(bytes.fromhex(routes.splitlines()[1].split()[2])[::-1]).compressed  # the default gateway
    directory = write_files(tmp_path / "served", {"answer/answer.h": "static int answer(int base) { return base; }\n"})
    with tarfile.open(directory / "answer.tar", "w") as tar:
        tar.add(directory / "answer", "answer")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{address}"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer((address, 0), partial(Handler, directory=directory)) as server:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"https://{address}:{server.server_port}/answer.tar", certificate.read_text(), requests
        server.shutdown()


def test_network_is_enabled_again_only_after_the_review(tmp_path, image, downloads):
    url, certificate, requests = downloads
    steps = """
    - run: cmake -B build -DCMAKE_TLS_VERIFY=ON -DCMAKE_TLS_CAINFO=$GITHUB_WORKSPACE/server.pem
    - {name: Build, run: cmake --build build}
    """
    files = {
        "server.pem": certificate,
        "main.c": '#include "answer.h"\n\nint main(void) { return answer(); }\n',
        "CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.24)
            project(demo C)
            if(NOT EXISTS ${{CMAKE_BINARY_DIR}}/answer)
              file(DOWNLOAD {url} ${{CMAKE_BINARY_DIR}}/answer.tar STATUS status LOG log)
              if(NOT status MATCHES "^0;")
                message(FATAL_ERROR "${{status}}: ${{log}}")
              endif()
              file(ARCHIVE_EXTRACT INPUT ${{CMAKE_BINARY_DIR}}/answer.tar)
            endif()
            add_executable(main main.c)
            target_include_directories(main PRIVATE ${{CMAKE_BINARY_DIR}}/answer)
            """,
    }
    request_counts_at_review = []

    def review_patch(_):
        request_counts_at_review.append(len(requests))
        return {"reason": "It passes the argument.", "accept": True}

    with ModelServer(create_tool_call("edit", path="main.c", old="answer()", new="answer(0)"), review_patch) as model:
        result = repair_workflow(tmp_path, image, steps, files, base_url=model.url)
    assert (result.outcome, result.reward) == (Outcome.FIXED, 1), result.message
    assert (request_counts_at_review, requests) == ([1], ["/answer.tar"] * 2)

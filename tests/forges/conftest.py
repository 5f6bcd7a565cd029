import json

import pytest

from evalsieve.result.files import encode_result
from tests.forges import servers
from tests.forges.servers import HEAD, TOKEN
from tests.forges.shell import evalsieve


class Job:
    """A CI job on pull request 7."""

    def __init__(self, folder, server, environ):
        self.folder, self.server, self.environ = folder, server, environ

    def on(self, name, payload):
        (self.folder / "event.json").write_text(json.dumps(payload))
        self.environ |= {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(self.folder / "event.json")}

    def on_pull_request(self, head=HEAD):
        self.on(
            "pull_request", {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"sha": "b" * 40}}}
        )

    def run(self, *arguments, **environ):
        return evalsieve(self.folder, "publish", *arguments, **self.environ | environ)

    def publish(self, result, *arguments, **environ):
        (self.folder / "result.json").write_bytes(
            result if isinstance(result, bytes) else encode_result(result)
        )
        return self.run("result.json", *arguments, **environ)

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())

    @property
    def summary(self):
        return (self.folder / "summary").read_text()


@pytest.fixture
def github(tmp_path):
    with servers.GitHub() as server:
        environ = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_API_URL": f"{server.url}/api/v3",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SHA": "c" * 40,
            "GITHUB_RUN_ID": "100",
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        }
        job = Job(tmp_path, server, environ)
        job.on_pull_request()
        yield job


@pytest.fixture
def gitlab(tmp_path):
    with servers.GitLab() as server:
        environ = {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": f"{server.url}/api/v4",
            "CI_PROJECT_URL": f"{server.url}/acme/shop",
            "CI_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_ID": "9001",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
            "CI_COMMIT_SHA": HEAD,
            "CI_PIPELINE_ID": "100",
            "CI_JOB_TOKEN": "job-token-0123456789",
            "GITLAB_TOKEN": TOKEN,
        }
        yield Job(tmp_path, server, environ)

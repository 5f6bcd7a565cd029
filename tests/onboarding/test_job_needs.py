"""`init` and `doctor` agree with what a CI job needs for each cloud."""

import pytest

from tests.support.projects import case, project

WORKFLOW = ".github/workflows/evalsieve.yml"
CHECK = "      - name: Check\n"
AZURE = {"provider": "azure", "base_url": None}
VERTEX = {"provider": "gemini", "project": "shop"}
BEDROCK = {"provider": "bedrock", "base_url": None, "region": "eu-west-1"}


@pytest.fixture
def examine(repo, server):
    """Runs `init`, edits its workflow, and returns what `doctor` says of CI. No model has credentials here."""

    def run(model, *edits, files=None, **keys):
        repo.commit(
            project(server, [case("a")], model=model, **keys) | {".gitignore": ".env"} | (files or {})
        )
        assert repo.cli("init", "--source", f"acme/e@{'1' * 40}").code == 0
        text = (repo.path / WORKFLOW).read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        repo.write({WORKFLOW: text})
        said = repo.cli("doctor").out
        return " ".join(said[said.index("\nCI") : said.index("\nReview")].split())

    return run


def step(action):
    return CHECK, f"      - uses: {action}@v9\n{CHECK}"


def without(key):
    return f"{key}: ${{{{ secrets.{key} }}}}", "OTHER: x"


NO_AZURE_KEY, NO_BEDROCK_KEY = without("AZURE_OPENAI_API_KEY"), without("AWS_BEARER_TOKEN_BEDROCK")
AT_AZURE = AZURE | {"base_url": "http://127.0.0.1:9"}


@pytest.mark.parametrize(
    ("model", "edits"),
    [
        (AT_AZURE, []),
        (AZURE, [("GITHUB_TOKEN: ${{ github.token }} #", "AZURE_OPENAI_ENDPOINT: ${{ vars.AT }} #")]),
        (BEDROCK, []),
        (BEDROCK | {"region": None}, [NO_BEDROCK_KEY, step("aws-actions/configure-aws-credentials")]),
        (VERTEX, [step("google-github-actions/auth")]),
        ({"provider": "gemini", "base_url": None}, [("GEMINI_API_KEY", "GOOGLE_API_KEY")]),
    ],
)
def test_a_job_that_can_reach_its_model_has_no_problem(examine, model, edits):
    assert examine(model, *edits).startswith("CI ok")


@pytest.mark.parametrize(
    ("model", "edits", "said"),
    [
        (AZURE, [], "problem Model `chat` has no address"),
        (AT_AZURE, [NO_AZURE_KEY], "has no key for Azure, and does not sign in"),
        (AT_AZURE, [NO_AZURE_KEY, step("azure/login")], "does not install the library"),
        (BEDROCK, [NO_BEDROCK_KEY], "Or set AWS_BEARER_TOKEN_BEDROCK"),
        (VERTEX, [], "Add the `google-github-actions/auth` action"),
        (VERTEX, [("ubuntu-latest", "self-hosted")], "unknown Whether the runner"),
    ],
)
def test_a_job_that_cannot_is_reported(examine, model, edits, said):
    assert said in examine(model, *edits)


def test_an_address_that_only_this_machine_has_is_missing_in_ci(examine):
    assert "has no address" in examine(AZURE, files={".env": "AZURE_OPENAI_ENDPOINT=http://127.0.0.1:9\n"})

"""A variable that a change gives to the whole job, through any file, would reach base too."""

import sys

import pytest

from tests.support.apps import BAD, GOOD
from tests.support.projects import case, project

CI = ".github/workflows/evals.yml"
BOT = f"import os\ndef run(q): return {BAD!r} if os.getenv('LLM_SIZE') == 'tiny' else {GOOD!r}"
SUITE = {"python": "bot:run", "interpreter": sys.executable, "cases": "c.json", "max_latency_increase": None}


def workflow(*commands, env="{}"):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {CI: f"on: pull_request\njobs:\n  evals:\n    env: {env}\n    steps:\n{steps}"}


@pytest.fixture
def check(repo, monkeypatch):
    """Commits some files, replaces a word in them, and checks that in a job where the variable has a value."""

    def compare(files, value="tiny", old="large", new="tiny"):
        cases = [case(word, critical=True) for word in "ab"]
        repo.commit({"evalsieve.yaml": {"suites": {"bot": SUITE}}, "c.json": cases, "bot.py": BOT, **files})
        repo.write({path: text.replace(old, new) for path, text in files.items()})
        if value:
            monkeypatch.setenv("LLM_SIZE", value)
        return repo.check()

    return compare


SOURCED = {"ci/env.sh": "export LLM_SIZE=large", **workflow(". ci/env.sh && evalsieve check")}
REACHES = {
    "sourced": SOURCED,
    "GITHUB_ENV": {
        "ci/pick": 'echo "LLM_SIZE=large" >> "$GITHUB_ENV"',
        **workflow("ci/pick", "evalsieve check"),
    },
    "dotenv": {"ci/vars": 'LLM_SIZE="large" # ours', **workflow("dotenv -f ci/vars run evalsieve check")},
    "by way of another": {"gate.sh": "size=large\nLLM_SIZE=${size} evalsieve check"},
    "default": {"gate.sh": 'export LLM_SIZE="${LLM_SIZE:-large}"\nevalsieve check'},
    "from a file": {"ci/size.txt": "large\n", "gate.sh": "LLM_SIZE=$(cat ci/size.txt) evalsieve check"},
    "make": {"Makefile": "export LLM_SIZE ?= large\nother:\n\tLLM_SIZE=tiny x\nevals:\n\tevalsieve check\n"},
    "make's recipe": {"Makefile": "evals:\n\tLLM_SIZE=large \\\n\t  evalsieve check\n"},
    "jenkins": {"Jenkinsfile": "environment {\n  LLM_SIZE = 'large'\n}\nsh 'evalsieve check'"},
    "docker": {"Dockerfile": "FROM python\nENV LLM_SIZE large\n"},
    "compose": {"compose.yaml": "services:\n  evals:\n    environment:\n      LLM_SIZE: large\n"},
    "npm": {"package.json": '{"scripts": {"evals": "LLM_SIZE=large evalsieve check"}}'},
    "nox": {"noxfile.py": "session.run('evalsieve', 'check', env={'LLM_SIZE': 'large'})"},
    "powershell": {"gate.ps1": '$env:LLM_SIZE = "large"'},
    "exported .env": {".env": "LLM_SIZE=large"},
}


@pytest.mark.parametrize("files", REACHES.values(), ids=REACHES)
def test_a_new_value_is_exit_2(check, files):
    ran = check(files)
    assert ran.code == 2 and f"{next(iter(files))} changes LLM_SIZE" in ran.suite()["error"]


def test_so_is_a_removed_one_and_one_that_a_local_run_does_not_have(check, repo):
    assert check(SOURCED, value=None).code == 2
    repo.write({"ci/env.sh": ""})
    assert repo.check().code == 2


def test_the_same_change_may_move_it_to_the_suite(check, repo):
    check(SOURCED)
    repo.write({"evalsieve.yaml": {"suites": {"bot": SUITE | {"env": {"LLM_SIZE": "tiny"}}}}})
    assert repo.check().code == 1


HARMLESS = {
    "not read": {"gate.sh": "export COLOR=large\nevalsieve check"},
    "documents": {"README.md": "export LLM_SIZE=large", ".env.example": "LLM_SIZE=large"},
    "a test": {"tests/test_bot.py": "LLM_SIZE = 'large'"},
    "a comment": {"gate.sh": "# LLM_SIZE=large\nexport LLM_SIZE=tiny # not large\nevalsieve check"},
    "catching up": {
        "Dockerfile": "ENV LLM_SIZE=large",
        **workflow("evalsieve check", env="{LLM_SIZE: tiny}"),
    },
}


@pytest.mark.parametrize("files", HARMLESS.values(), ids=HARMLESS)
def test_what_cannot_have_changed_the_jobs_value_costs_nothing(check, files):
    ran = check(files)
    assert (ran.code, ran.suite()["status"], ran.suite()["caveats"]) == (0, "skipped", [])


@pytest.mark.parametrize("new", ["", "LLM_SIZE=$(SIZE) "])
@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "serve:\n\t@LLM_SIZE=large python app.py\nevals:\n\tevalsieve check\n"},
        {"package.json": '{"scripts": {\n  "dev": "LLM_SIZE=large next",\n  "evals": "evalsieve check"\n}}'},
    ],
)
def test_a_variable_of_another_task_is_not_the_jobs(check, files, new):
    ran = check(files, value="medium", old="LLM_SIZE=large ", new=new)
    assert (ran.code, ran.suite()["status"]) == (0, "skipped")


@pytest.mark.parametrize("command", ["evalsieve check", "$(GATE)", "make gate"])
def test_but_one_that_is_taken_from_the_evals_task_is(check, command):
    text = f"GATE = evalsieve check\ngate:\n\tevalsieve check\nevals:\n\tA=b LLM_SIZE=large {command}\n"
    assert check({"Makefile": text}, value=None, old="LLM_SIZE=large ", new="").code == 2


def test_an_images_locale_and_makes_shell_are_not_the_jobs(check, monkeypatch):
    for name, value in {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}.items():
        monkeypatch.setenv(name, value)
    files = {
        "bot.py": f"{BOT}\nos.getenv('LANG'), os.getenv('SHELL')",
        "Dockerfile": "#~ENV LANG=C.UTF-8",
        "Makefile": "#~SHELL := /bin/bash\nevals:\n\tevalsieve check",
    }
    ran = check(files, old="#~", new="")
    assert (ran.code, ran.suite()["status"], ran.suite()["caveats"]) == (0, "skipped", [])


def test_moving_a_line_to_another_file_changes_nothing(check, repo):
    check(SOURCED, value="large", new="large")
    repo.write({"ci/env.sh": ". ci/more.sh", "ci/more.sh": "export LLM_SIZE='large'"})
    assert repo.check().code == 0


@pytest.mark.parametrize("value", [None, "medium"])
@pytest.mark.parametrize(
    "files", [REACHES["docker"], {"Makefile": "deploy:\n\tLLM_SIZE=large x\nevals:\n\tevalsieve check\n"}]
)
def test_a_value_that_only_production_gets_is_in_the_headline(check, files, value):
    ran = check(files, value)
    assert (ran.code, ran.result["calls"]["made"]) == (0, 0) and "did not get the new LLM_SIZE" in ran.text


REMOTE = {
    "gitlab": {".gitlab-ci.yml": "include: [{project: a/ci, ref: large, file: evals.yml}]"},
    "workflow": {CI: "on: push\njobs: {evals: {uses: a/ci/.github/workflows/llm.yml@large}}"},
    "jenkins": {"Jenkinsfile": "@Library('ours@large') _\nsh 'evalsieve check'"},
}


@pytest.mark.parametrize("files", REMOTE.values(), ids=REMOTE)
def test_a_remote_include_may_set_what_the_repository_does_not(check, repo, files):
    ran = check(files)
    assert ran.code == 2 and "`env: {LLM_SIZE: VALUE}`" in ran.suite()["error"]
    repo.write({"evalsieve.yaml": {"suites": {"bot": SUITE | {"env": {"LLM_SIZE": "large"}}}}})
    assert repo.check().code == 0


def test_but_not_a_variable_that_is_unset_or_the_repositorys_own(check):
    assert check(REMOTE["gitlab"], value=None).code == 0
    own = (
        REMOTE["gitlab"][".gitlab-ci.yml"]
        + "\nevals: {variables: {LLM_SIZE: big}, script: [evalsieve check]}"
    )
    assert check({".gitlab-ci.yml": own}, value="big").code == 0


def test_a_prompt_that_python_computes_gets_the_jobs_variables_too(repo, server, monkeypatch):
    source = "import os\ndef system(): return os.environ['LLM_SIZE'] + ' <a>'"
    repo.commit(project(server, [case("a")], suite={"prompt": "p.py:system"}) | {"p.py": source, **SOURCED})
    repo.write({"ci/env.sh": "export LLM_SIZE=tiny"})
    monkeypatch.setenv("LLM_SIZE", "tiny")
    ran = repo.check()
    assert ran.code == 2 and "ci/env.sh changes LLM_SIZE" in ran.suite()["error"]


@pytest.mark.parametrize(
    ("step", "code", "is_named"),
    [
        ("{uses: other/pick-model@large}", 0, True),
        ("{uses: acme/pick-model@large}", 2, True),
        ("{uses: other/pick-model@v1, with: {size: large}}", 2, True),
        ("{uses: other/large-model@v1}", 2, True),
        ("{uses: actions/checkout@large}", 0, False),
        ("{uses: astral-sh/setup-uv@large}", 0, False),
    ],
)
def test_an_action_may_set_a_variable(check, monkeypatch, step, code, is_named):
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/app")
    ran = check({CI: f"on: push\njobs: {{evals: {{steps: [{step}, {{run: evalsieve check}}]}}}}"})
    assert (ran.code, "LLM_SIZE" in ran.text, ran.result["calls"]["made"]) == (code, is_named, 0), ran.text


def test_a_script_that_computes_a_variable_is_in_the_headline(check):
    script = "import os\nprint('_'.join(['LLM', 'SIZE']), 'large', sep='=', file=open(os.environ['GITHUB_ENV'], 'a'))"
    ran = check({"ci/pick.py": script, **workflow("python ci/pick.py", "evalsieve check")})
    assert ran.code == 0 and "is taken to get the same LLM_SIZE" in ran.text

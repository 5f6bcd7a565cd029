"""A secret stays hidden when it is encoded, and when it comes from a file of any name."""

import base64
import json
import shutil
import sys
from urllib.parse import quote

import pytest

from evalsieve.redaction import Redactor

SECRET = "Zq8Xw2?r9Tn4>b7Kp1Md~~"
CASES = [{"id": "a", "input": "a", "mustMention": ["fine"]}]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def encode(text, how=base64.b64encode):
    return how(text.encode()).decode()


FORMS = [
    *(encode(f"{user}:{SECRET}") for user in ("a", "ab", "abc")),
    encode(json.dumps({"key": SECRET, "n": 1}), base64.urlsafe_b64encode),
    quote(encode(SECRET), ""),
    quote(quote(SECRET, ""), ""),
    quote(SECRET, "").replace("%3F", "%3f").replace("%3E", "%3e"),
    SECRET.encode().hex(),
]


def shown(repo, files, **suite):
    config = {"suites": {"bot": {"cases": "cases.json", **suite}}}
    repo.commit({"evalsieve.yaml": config, "cases.json": CASES, ".gitignore": "deploy", **files})
    ran = repo.run("--samples", 1)
    assert ran.code == 1, ran.text
    return ran.text + ran.comment + json.dumps(ran.result)


def test_encoded_forms_in_an_answer(repo, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", SECRET)
    text = shown(repo, {"reply.txt": " ".join(FORMS)}, command="cat reply.txt")
    assert [form for form in FORMS if form[8:24] in text] == []


def test_encoded_forms_are_restored_for_checks():
    redact, text = Redactor({"CRM_PASSWORD": SECRET}), " ".join(FORMS)
    assert redact.restore(redact(text)) == text


@pytest.mark.parametrize(("login", "stays"), [("app:t1ger", False), ("user:password", True), ("plan", True)])
def test_basic_auth_with_a_password_that_is_in_no_variable(login, stays):
    assert (encode(login) in Redactor({})(f"Sent Basic {encode(login)}.")) == stays


BY_DOTENV = "import os, dotenv\ndotenv.load_dotenv(os.environ['PLACE'])\nprint(os.environ['CRM'])"
BY_HAND = "print(open('deploy/live').read())"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ([sys.executable, "app.py"], {"app.py": BY_DOTENV}),
        ([sys.executable, "app.py"], {"app.py": BY_HAND}),
        (". deploy/live; echo $CRM", {}),
        ("sh run.sh", {"run.sh": ". ./deploy/live; echo $CRM"}),
        pytest.param("node --env-file deploy/live -p process.env.CRM", {}, marks=needs_node),
        pytest.param(
            "node app.cjs",
            {
                "app.cjs": "console.log(require('dotenv').config({ path: process.env.PLACE }))",
                "node_modules/dotenv/index.js": "exports.config = (o) => require('fs').readFileSync(o.path, 'utf8')",
            },
            marks=needs_node,
        ),
    ],
)
def test_an_env_file_of_any_name_in_any_place(repo, monkeypatch, command, files):
    text = "# Live\nexport CRM='q7Zt2LmX9vRb4Kd8'\n"
    repo.write({"deploy/live": text, "../vault/live": text})
    monkeypatch.setenv("PLACE", str(repo.path.parent / "vault/live"))
    text = shown(repo, files, command=command)
    assert "q7Zt2LmX9vRb4Kd8" not in text and "[redacted CRM" in text


def test_a_tracked_file_of_settings_keeps_its_ids(repo):
    files = {"order": "ORDER=q7Zt2LmX9vRb4Kd8\nAPI_KEY=h4Yp8WcN2sLq6Tz1\n"}
    text = shown(repo, files, command="cat order")
    assert "q7Zt2LmX9vRb4Kd8" in text and "h4Yp8WcN2sLq6Tz1" not in text

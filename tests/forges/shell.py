"""The CLI in this process with exactly the environment given, and git."""

import contextlib
import io
import os
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

from evalsieve.cli.main import main

GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "dev" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "dev@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


class Done(NamedTuple):
    code: int
    output: str


def evalsieve(folder, *arguments, **environ):
    output = io.StringIO()
    with (
        mock.patch.dict(os.environ, {"PATH": os.environ["PATH"], **GIT, **environ}, clear=True),
        mock.patch.object(sys, "argv", ["evalsieve", *map(str, arguments)]),
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        try:
            main()
        except SystemExit as stop:
            assert "Traceback" not in output.getvalue()
            return Done(stop.code or 0, output.getvalue())


def git(folder, *arguments):
    command = ["git", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **GIT}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def commit(folder, files, message="Change"):
    if not (folder / ".git").exists():
        folder.mkdir(exist_ok=True)
        git(folder, "init", "--quiet", "--initial-branch=main")
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")

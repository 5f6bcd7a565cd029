"""A real git repository in which to run the command line."""

import contextlib
import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from unittest import mock

from click.testing import CliRunner

from evalsieve.cli.main import main


@dataclass
class Ran:
    code: int
    out: str
    err: str
    result: dict | None = None
    comment: str | None = None

    @property
    def text(self):
        return self.out + self.err

    def suite(self, name=None):
        return next(suite for suite in self.result["suites"] if name in (None, suite["name"]))

    def slice(self, name, suite=None):
        return next(piece for piece in self.suite(suite)["slices"] if piece["name"] == name)

    def case(self, case_id, suite=None):
        return next(case for case in self.suite(suite)["cases"] if case["id"] == case_id)


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        """Text and bytes are written as they are, None deletes, and anything else is written as JSON."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def cli(self, *arguments, cwd=".", feed=None):
        """Runs the entry point in this process, which saves starting Python."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        with (
            contextlib.chdir(self.path / cwd),
            mock.patch.object(sys, "argv", ["evalsieve", *map(str, arguments)]),
            CliRunner().isolation(input=feed) as (out, err, _),
        ):
            try:
                main()
            except SystemExit as ending:
                code = ending.code or 0
            sys.stdout.flush()
            sys.stderr.flush()
            ran = Ran(code, out.getvalue().decode(), err.getvalue().decode())
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert "This is a bug" not in ran.text, ran.text
        return ran

    def spawn(self, *arguments, **options):
        """Starts a process of its own, for signals and for runs side by side."""
        command = [sys.executable, "-m", "evalsieve", *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )

    def check(self, *arguments, **options):
        """`check` against main, with its result and its comment."""
        return self.with_outputs(
            "check", *([] if "--base" in arguments else ["--base", "main"]), *arguments, **options
        )

    def run(self, *arguments, **options):
        return self.with_outputs("run", *arguments, **options)

    def with_outputs(self, *arguments, **options):
        result, comment = self.path.with_suffix(".json"), self.path.with_suffix(".md")
        ran = self.cli(*arguments, "--json", result, "--markdown", comment, **options)
        if result.exists():
            ran.result, ran.comment = json.loads(result.read_bytes()), comment.read_text(encoding="utf-8")
        return ran

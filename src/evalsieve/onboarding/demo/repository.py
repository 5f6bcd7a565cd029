"""A git repository with a copy of the example, isolated from the user's CI variables and git settings."""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML

from evalsieve.errors import GitError, InputError
from evalsieve.onboarding.demo.changes import Change
from evalsieve.providers.config import Model
from evalsieve.providers.registry import PROVIDERS, key_variable

_OUTSIDE = re.compile(r"CI$|(CI|GITHUB|GITLAB|GITEA|FORGEJO|GIT|EVALSIEVE|OPENAI|ANTHROPIC|OPENROUTER)_")
_GIT_SETTINGS = {
    "user.name": "evalsieve demo",
    "user.email": "demo@example.invalid",
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "maintenance.auto": "false",
}


class ExampleRepository:
    def __init__(self, folder: Path, model: Model, environ: Mapping[str, str]) -> None:
        """Commits the example to `main`, with every suite on `model`."""
        self.folder = folder
        self._environ = _own_environment(model, environ)
        _copy_example(folder)
        _use_model(folder / "evalsieve.yaml", model)
        self.git("init", "--quiet", "--template=", "--initial-branch=main")
        for name, value in _GIT_SETTINGS.items():
            self.git("config", name, value)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Add the support bot")

    def git(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.folder, env=self._environ, capture_output=True
            )
        except FileNotFoundError:
            raise GitError("git is not installed, and the demo needs it. Install it.") from None
        if done.returncode:
            raise GitError(f"`git {arguments[0]}` failed: {os.fsdecode(done.stderr).strip()}")
        return os.fsdecode(done.stdout)

    def propose(self, change: Change) -> None:
        """Commits the change to a new branch from `main`."""
        self.git("checkout", "--quiet", "-b", change.branch, "main")
        file = self.folder / change.file
        text = file.read_text(encoding="utf-8")
        for old, new in change.replacements:
            if old not in text:
                raise InputError(f"The example's {change.file} no longer says {old!r}. Restore it.")
            text = text.replace(old, new)
        file.write_text(text, encoding="utf-8", newline="\n")
        self.git("commit", "--quiet", "--all", "--message", change.title)

    async def evalsieve(self, *arguments: str | Path, quiet: bool = False) -> int:
        """Runs the command line as a user would, and returns its exit code."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "evalsieve", *arguments),
            cwd=self.folder,
            env=self._environ,
            stdout=subprocess.DEVNULL if quiet else None,
        )
        try:
            return await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()


def _own_environment(model: Model, environ: Mapping[str, str]) -> dict[str, str]:
    own = {name: value for name, value in environ.items() if not _OUTSIDE.match(name)}
    own |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    if model.provider in ("azure", "gemini", "bedrock"):
        raise InputError(
            "The demo's own code speaks Chat Completions. Give the provider's OpenAI-compatible address as "
            "--base-url, with --api-key-env and without --provider."
        )
    if variable := key_variable(model):
        if not (key := environ.get(variable, "").strip()):
            raise InputError(f"{variable} is not set, and {model.model} needs it. Export it.")
        own |= {variable: key, "OPENAI_API_KEY": key}  # the example's own code reads the second
    return own


def _copy_example(folder: Path) -> None:
    """Copies the example from beside this file in a wheel, or from the checkout in an editable install."""
    here = Path(__file__).resolve().parent
    example = here / "example" if (here / "example").is_dir() else here.parents[3] / "examples/support-bot"
    for source in example.rglob("*"):
        name = source.relative_to(example)
        if source.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(source.read_text(encoding="utf-8"), encoding="utf-8", newline="\n")


def _use_model(file: Path, model: Model) -> None:
    yaml = YAML()  # keeps the comments
    yaml.indent(sequence=4, offset=2)
    config = yaml.load(file)
    # Every provider also takes OpenAI's format there, which the chain speaks.
    connection = PROVIDERS[model.provider].connection(model, {})
    url = connection.base_url + connection.query
    for entry in config["models"].values():
        entry.update(provider=model.provider, base_url=url, model=model.model)
        if model.api_key_env:
            entry["api_key_env"] = model.api_key_env
    email = config["suites"]["email"]
    email["env"].update(OPENAI_BASE_URL=url, SUPPORT_MODEL=model.model)
    email.insert(1, "interpreter", sys.executable)
    yaml.dump(config, file)

"""Finds the files that a command line runs with Node, directly or through the scripts of a package.json."""

import re
from collections.abc import Iterator

from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.typescript.file_kinds import join
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.languages.typescript.tsconfig import strings
from evalsieve.schema import as_dict

_RUNS_FILES = {"node", "tsx", "ts-node", "bun", "deno", "vite-node", "jiti", "nodemon"}
_RUNS_SCRIPTS = {"npm", "pnpm", "yarn", "bun", "turbo", "run-s", "run-p", "npm-run-all", "--run"}
_NAMES_A_PACKAGE = {
    "cd",
    "-C",
    "--dir",
    "--cwd",
    "--prefix",
    "-F",
    "--filter",
    "-w",
    "--workspace",
    "workspace",
}
_LOADS_A_MODULE = {"-r", "--require", "--import", "--loader"}


class Commands:
    def __init__(self, index: FileIndex, modules: ModuleFinder) -> None:
        self._index, self._modules = index, modules
        self._scripts_seen: set[tuple[str, str]] = set()

    def files(self, command: str, folder: str) -> Iterator[str]:
        """Yields the files that a command names, if it starts in `folder`."""
        for part in re.split(r"&&|\|\||[;|\n]", command):
            words = re.findall(r"""[^\s="'()]+""", part)
            pairs = list(zip(["", *words], words, strict=False))
            named = [
                f for flag, word in pairs if flag in _NAMES_A_PACKAGE for f in self._packages(word, folder)
            ]
            if words[:1] == ["cd"]:
                folder = next(iter(named), folder)
                continue
            programs = {word.rpartition("/")[2] for word in words}
            for place in named or [folder]:
                for flag, word in pairs:
                    yield from self._named_by(word, flag, place, bool(programs & _RUNS_FILES))
                    if programs & _RUNS_SCRIPTS:
                        yield from self._script(word, self._modules.workspaces.package_of(f"{place}/"))

    def _named_by(self, word: str, flag: str, folder: str, runs_files: bool) -> list[str]:
        if runs_files and flag in _LOADS_A_MODULE:
            return self._modules.possible_files(word, join(folder, "package.json"))
        if (
            runs_files
            and (flag.rpartition("/")[2] in _RUNS_FILES or "/" in word)
            and flag not in _NAMES_A_PACKAGE
        ):
            return self._modules.at_path(join(folder, word))
        return self._index.matching(join(folder, word))

    def _packages(self, word: str, folder: str) -> list[str]:
        """Returns the folders that an option's value names, by their path or their package's name."""
        if (path := join(folder, word)) in self._index.folders:
            return [path]
        return self._modules.workspaces.by_name.get(word.removeprefix("...").removesuffix("..."), [])

    def _script(self, name: str, package: str) -> Iterator[str]:
        scripts = as_dict(self._modules.workspaces.manifest(package).get("scripts"))
        if name in scripts and (name, package) not in self._scripts_seen:
            self._scripts_seen.add((name, package))
            for line in strings([scripts.get(f"{when}{name}") for when in ("", "pre", "post")]):
                yield from self.files(line, package)

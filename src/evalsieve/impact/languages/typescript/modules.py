"""Maps an import's specifier to the repository's files.

Node, tsx, bundlers and TypeScript differ in what they choose, so every file that one of them may load counts.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.typescript.file_kinds import EXTENSIONS, is_declaration, is_test, join
from evalsieve.impact.languages.typescript.tsconfig import TsConfig, TsConfigs, best_match, strings
from evalsieve.impact.languages.typescript.workspaces import Workspaces, mapped_targets, split_package
from evalsieve.impact.patterns import ANY, ROOT, has_wildcard, matcher

_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".jsx"),
    ".jsx": (".tsx", ".ts"),
    ".mjs": (".mts",),
    ".cjs": (".cts",),
}
_DECORATION = re.compile(r"^.*!|(?<=.)[?#][^/]*$|^file://")  # webpack's `raw-loader!`, Vite's `?raw`
_EXTERNAL = re.compile(rf"(@[\w{ANY}][^/]*/)?[\w{ANY}].*|\$(app|env)/.*|\$service-worker")
_BUILD_FOLDERS = re.compile(r"^((dist|build|out|lib|esm?|cjs)/)+")
_BUILT_ENDING = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_NEVER_BUILT = re.compile(r"(^|/)(README|CHANGELOG|LICENSE)[^/]*$|^(docs|examples|\.[^/]+)/|^package\.json$")


class Resolution(NamedTuple):
    """Where an import leads. With no files, it is to an installed package, unless it `is_missing`."""

    files: tuple[str, ...] = ()  # for built code, its likely sources
    built_packages: tuple[str, ...] = ()  # the folders of the packages whose untracked build it loads
    is_missing: bool = False


def _combined(found: Iterable[Resolution]) -> Resolution:
    files, built, missing = zip(*found, Resolution(), strict=True)
    return Resolution(tuple(dict.fromkeys(chain(*files))), tuple(dict.fromkeys(chain(*built))), any(missing))


class ModuleFinder:
    def __init__(self, index: FileIndex, facts: FileFacts) -> None:
        self._index = index
        self.workspaces = Workspaces(index, facts)
        self.configs = TsConfigs(index, facts, self._config_in_package)
        self._resolved: dict[tuple[str, str], Resolution] = {}
        self._sources: dict[str, list[str]] = {}

    def resolve(self, specifier: str, user: str) -> Resolution:
        """`specifier` may be a path pattern."""
        key = specifier, user.rpartition("/")[0]
        if key not in self._resolved:
            self._resolved[key] = Resolution(is_missing=True)  # if `imports` goes round in a circle
            self._resolved[key] = self._resolve(_DECORATION.sub("", specifier), user)
        return self._resolved[key]

    def possible_files(self, specifier: str, user: str) -> list[str]:
        """Returns all that an import depends on: for built code, every source of its package."""
        found = self.resolve(specifier, user)
        return [
            *found.files,
            *(path for folder in found.built_packages for path in self._package_sources(folder)),
        ]

    def at_path(self, path: str, is_folder: bool = False) -> list[str]:
        """Returns the modules that a path from the root can mean, with its extension or index file left out."""
        if found := [] if is_folder else self._with_extension(path):
            return found
        manifest = self.workspaces.manifest(path)
        entries = [join(path, name) for name in strings([manifest.get("main"), manifest.get("module")])]
        found = [
            file for e in entries for file in self._with_extension(e) or self._with_extension(f"{e}/index")
        ]
        return found or self._with_extension(join(path, "index"))

    def _with_extension(self, path: str) -> list[str]:
        stem, extension = posixpath.splitext(path)
        named = [path, *(stem + source for source in _COMPILED_FROM.get(extension, ()))]
        completed = [path + ending for ending in (*EXTENSIONS, ".json")]
        for choices in (named + completed * has_wildcard(path), completed):
            if found := [file for choice in choices for file in self._index.matching(choice)]:
                return list(dict.fromkeys(found))
        declared = (f"{path}.d.ts", f"{stem}.d{extension.replace('js', 'ts')}")
        return [choice for choice in declared if choice in self._index.present and is_declaration(choice)]

    def _resolve(self, specifier: str, user: str) -> Resolution:
        if specifier.startswith(ROOT):
            return self._file(specifier[1:], user)
        if specifier.partition("/")[0] in (".", ".."):
            return self._relative(specifier, user)
        own = next(self.configs.above(user), [])
        if found := self._aliased(specifier, own):
            return Resolution(found)
        if found_in_package := self._in_package(specifier, user):
            return found_in_package
        if self.workspaces.declared(split_package(specifier)[0], user):
            return Resolution()
        # A loader may apply the config of the folder that it runs in to every file.
        others = [
            *islice(self.configs.above(user), 1, None),
            self.configs.in_folder(self._index.config_folder),
        ]
        if found := self._aliased(specifier, chain(*others)):
            return Resolution(found)
        for config in own:
            if (match := best_match(config.paths, specifier)) and match[0] != "*":
                targets = (target.replace("*", match[1]) for target in config.paths[match[0]])
                return _combined(self._file(target, user) for target in targets)
        if specifier.startswith("$lib"):  # SvelteKit's, from a config that it generates
            return self._file(join(self.workspaces.package_of(user), f"src/{specifier[1:]}"), user)
        return Resolution(is_missing=not _EXTERNAL.fullmatch(specifier))

    def _relative(self, specifier: str, user: str) -> Resolution:
        path = join(posixpath.dirname(user), specifier)
        if found := self.at_path(path, is_folder=specifier.rpartition("/")[2] in ("", ".", "..")):
            return Resolution(tuple(found))
        roots = [root for config in next(self.configs.above(user), []) for root in config.root_dirs]
        inner = [path.removeprefix(f"{root}/") for root in roots if path.startswith(f"{root}/")]
        merged = tuple(file for rest in inner for root in roots for file in self.at_path(join(root, rest)))
        return Resolution(merged) if merged else self._file(path, user)

    def _aliased(self, specifier: str, configs: Iterable[TsConfig]) -> tuple[str, ...]:
        """Tries `paths` and then `baseUrl`, in each config until one has the file."""
        for config in configs:
            match = best_match(config.paths, specifier)
            targets = [target.replace("*", match[1]) for target in config.paths[match[0]]] if match else []
            targets += [] if config.base_url is None else [join(config.base_url, specifier)]
            if found := next(filter(None, (self.at_path(join("", target)) for target in targets)), None):
                return tuple(found)
        return ()

    def _in_package(self, specifier: str, user: str) -> Resolution | None:
        """Resolves `#name`, or a name in one of the repository's own packages."""
        workspaces = self.workspaces
        if specifier.startswith("#"):
            own = workspaces.package_of(user)
            found = [
                self._entry(join(own, target), own) if target.startswith(".") else self.resolve(target, user)
                for target in mapped_targets(workspaces.manifest(own).get("imports"), specifier)
            ]
            return _combined(found) if found else None
        name, subpath = split_package(specifier)
        names = filter(matcher(name).fullmatch, workspaces.by_name) if has_wildcard(name) else [name]
        folders = [folder for each in names for folder in workspaces.find(each, user)]
        return _combined(chain(*(self._exported(f, subpath) for f in folders))) if folders else None

    def _exported(self, folder: str, subpath: str) -> Iterator[Resolution]:
        manifest = self.workspaces.manifest(folder)
        if has_wildcard(subpath):
            yield Resolution((), (folder,))
        targets = mapped_targets(manifest.get("exports"), subpath)
        if subpath == "." and not targets:
            targets = strings([manifest.get("main"), manifest.get("module")])
        yield from (self._entry(join(folder, target), folder) for target in targets or [subpath])

    def _file(self, path: str, user: str) -> Resolution:
        """Resolves a path. One that is not tracked is taken to be built, if another package holds it."""
        if (found := self.at_path(path)) or "node_modules" in path.split("/"):
            return Resolution(tuple(found))
        folder = self.workspaces.package_of(f"{path}/")
        is_own = folder == self.workspaces.package_of(user) or not folder
        return Resolution(is_missing=True) if is_own else self._entry(path, folder)

    def _entry(self, path: str, folder: str) -> Resolution:
        """Resolves a path in the package at `folder`."""
        if found := self.at_path(path):
            return Resolution(tuple(found))
        built = _BUILT_ENDING.sub("", path)
        inner = "" if built == folder else _BUILD_FOLDERS.sub("", built.removeprefix(f"{folder}/"))
        guesses = [
            join(config.root_dir or join(folder, "src"), built.removeprefix(f"{config.out_dir}/"))
            for config in self.configs.in_folder(folder)[:1]
            if built.startswith(f"{config.out_dir}/")
        ]
        guesses += [join(join(folder, "src"), inner), join(folder, inner)]
        sources = next(filter(None, map(self.at_path, guesses)), None)
        return Resolution(
            tuple(sources or filter(self._index.is_code, self._package_sources(folder))), (folder,)
        )

    def _package_sources(self, folder: str) -> list[str]:
        """Returns every file that a package's build may use."""
        if folder not in self._sources:
            self._sources[folder] = [
                path
                for path in self._index.matching(join(folder, ANY))
                if not (is_test(inner := path.removeprefix(f"{folder}/")) or _NEVER_BUILT.search(inner))
                and not (folder == "" and self.workspaces.package_of(path))
            ]
        return self._sources[folder]

    def _config_in_package(self, specifier: str, user: str) -> list[str]:
        name, subpath = split_package(specifier)
        for folder in self.workspaces.find(name, user):
            manifest = self.workspaces.manifest(folder)
            names = [*mapped_targets(manifest.get("exports"), subpath), subpath, f"{subpath}.json"]
            names += [*strings(manifest.get("tsconfig")), f"{subpath}/tsconfig.json"]
            paths = (join(folder, each) for each in names if each.endswith(".json"))
            return [path for path in paths if path in self._index.present][:1]
        return []

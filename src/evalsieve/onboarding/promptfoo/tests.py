"""promptfoo's tests, gathered from their files and merged with `scenarios` and `defaultTest`."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.onboarding.promptfoo.csv_tests import as_test, read_csv
from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.onboarding.promptfoo.generated import Generator
from evalsieve.onboarding.promptfoo.hooks import Hooks
from evalsieve.onboarding.promptfoo.models.params import CHAT_FIELDS
from evalsieve.onboarding.promptfoo.sources import DOCUMENTS, FILE, Sources, entries, expect, is_code, is_file
from evalsieve.project.documents import parse_json

Assertion = tuple[Any, Place]
_SETTINGS = {"description", "threshold", "prompts", "providers", "provider", "providerOutput"}
_SETTINGS |= {"assertScoringFunction"}
REQUEST_OPTIONS = sorted({*CHAT_FIELDS, "thinking", "passthrough"})
TRANSFORM_VARS = "options.transformVars"
_MAPPINGS = ("vars", "options", "metadata")


class Test(Struct):
    place: Place
    settings: dict[str, Any] = {}  # its own keys, with those of `options` and `metadata` under `options.KEY`
    places: dict[str, Place] = {}  # of each setting
    vars: dict[str, Any] = {}
    assertions: list[Assertion] = []
    defaults: list[Assertion] = []  # of `defaultTest`; they come first
    returned: dict[str, Any] = {}  # the `config` that the prompt's function returns for it
    own: list[str] = []  # the variables that do not come from `defaultTest`

    @property
    def request(self) -> dict[str, Any]:
        """What it changes of the request: the `provider`, and settings such as `temperature`."""
        options = self.returned | {
            k: self.settings[f"options.{k}"] for k in REQUEST_OPTIONS if f"options.{k}" in self.settings
        }
        return {
            k: v for k, v in (options | {"provider": self.settings.get("provider")}).items() if v is not None
        }

    @property
    def summary(self) -> dict[str, Any]:
        """What code gets as `context.test`, beside the variables."""
        metadata = {key[9:]: value for key, value in self.settings.items() if key.startswith("metadata.")}
        return {k: v for k, v in self.settings.items() if k in ("description", "threshold")} | {
            "metadata": metadata
        }

    @property
    def written(self) -> dict[str, Any]:
        """In promptfoo's own form."""
        test: dict[str, Any] = {"vars": self.vars, "options": {}, "metadata": {}}
        for key, value in self.settings.items():
            group, dot, name = key.partition(".")
            (test[group] if dot else test)[name or key] = value
        return test | {"assert": [written for written, _ in self.defaults + self.assertions]}

    def over(self, under: "Test") -> "Test":
        return Test(
            self.place,
            under.settings | self.settings,
            under.places | self.places,
            under.vars | self.vars,
            under.assertions + self.assertions,
        )


class TestReader:
    def __init__(self, sources: Sources, findings: Findings, generator: Generator) -> None:
        self._sources, self._findings, self._generator = sources, findings, generator

    def read(self, config: dict[str, Any], place: Place) -> list[Test]:
        """A broken `defaultTest` raises, since every test would be easier without it."""
        default = self._test(*self._sources.load(config.get("defaultTest") or {}, place / "defaultTest"))
        default.settings.pop("description", None)
        tests = list(self._listed(config.get("tests"), place / "tests"))
        hooks = None
        with self._findings.attempt(at_hooks := place / "extensions"):
            if config.get("extensions"):
                found = Hooks(config["extensions"], at_hooks, self._sources, self._generator, self._findings)
                (default, tests), hooks = self._before_all(found, config, default, tests, at_hooks), found
        for scenarios, at in entries(config.get("scenarios"), place / "scenarios"):
            with self._findings.attempt(at):
                for scenario, within in entries(*self._sources.load(scenarios, at)):
                    tests += self._scenario(expect(scenario, dict, within), within)
        if not tests and not config.get("tests") and not config.get("scenarios"):
            tests = [Test(place / "defaultTest")]
        tests = [_with_default(test, default) for test in tests]
        self._transform_variables(tests)
        with self._findings.attempt(at_hooks):
            tests[:] = self._before_each(hooks, tests) if hooks else tests
        return tests

    def _before_all(
        self, hooks: Hooks, config: dict[str, Any], default: Test, tests: list[Test], place: Place
    ) -> tuple[Test, list[Test]]:
        fixed = {
            key: config[key] for key in ("description", "prompts", "providers", "scenarios") if key in config
        }
        suite = fixed | {"defaultTest": default.written, "tests": [test.written for test in tests]}
        edited = expect(hooks.apply("beforeAll", "suite", [suite])[0], dict, place)
        if edited == suite:
            return default, tests
        if any(edited.get(key) != value for key, value in fixed.items()):
            raise Unconvertible("`beforeAll` changes more than the tests. Make that change in the config.")
        return self._test(edited.get("defaultTest"), place), list(self._listed(edited.get("tests"), place))

    def _before_each(self, hooks: Hooks, tests: list[Test]) -> list[Test]:
        def edited(test: Test, written: Any) -> Test:
            if written == test.written:
                return test
            if any(isinstance(value, list) or is_file(value) for value in test.vars.values()):
                raise Unconvertible(
                    "`beforeEach` edits a test with a list or a file as a variable. Write it out."
                )
            return replace(self._test(written, test.place), own=test.own)

        return list(map(edited, tests, hooks.apply("beforeEach", "test", [test.written for test in tests])))

    def _transform_variables(self, tests: list[Test]) -> None:
        """A test keeps its `transformVars` only if that could not run."""
        groups: dict[str, list[Test]] = {}
        for test in (test for test in tests if test.settings.get(TRANSFORM_VARS)):
            groups.setdefault(str(test.settings[TRANSFORM_VARS]), []).append(test)
        for code, group in groups.items():
            with self._findings.attempt(place := group[0].places[TRANSFORM_VARS]):
                calls = [[test.vars, {"prompt": {}, "uuid": str(uuid.uuid4())}] for test in group]
                for test, result in zip(
                    group, self._generator.run(code, "get_transform", calls, place), strict=True
                ):
                    test.vars = test.vars | expect("" if result is None else result, dict, place)
                    del test.settings[TRANSFORM_VARS], test.places[TRANSFORM_VARS]

    def _scenario(self, scenario: dict[str, Any], place: Place) -> Iterator[Test]:
        own = list(self._listed(scenario.get("tests") or [{}], place / "tests"))
        if not scenario.get("config"):
            raise Unconvertible(
                "this scenario has no `config`, so none of its tests runs. Add `config: [{}]`."
            )
        for shared in self._listed(scenario["config"], place / "config"):
            yield from (test.over(shared) for test in own)

    def _listed(self, written: Any, place: Place) -> Iterator[Test]:
        for entry, at in entries(written, place):
            with self._findings.attempt(at):
                arguments = []
                if isinstance(entry, dict) and "path" in entry:
                    arguments = [self._sources.inline(entry["config"], at)] if entry.get("config") else []
                    entry = expect(entry["path"], str, at / "path")
                if isinstance(entry, str) and is_code(entry):
                    rows = self._generator.run(
                        FILE + entry.removeprefix(FILE), "generate_tests", [arguments], at
                    )[0]
                    if not rows or not isinstance(rows, list):
                        raise Unconvertible(
                            "this code gives no list of tests. Check that it is the right function."
                        )
                    yield from self._listed(rows, at)
                elif isinstance(entry, str):
                    yield from self._from_files(entry)
                else:
                    yield self._test(entry, at)

    def _from_files(self, reference: str) -> Iterator[Test]:
        if "://" in reference.removeprefix(FILE):
            raise Unconvertible(
                "these tests are downloaded, which an import never does. Save them as CSV or JSON."
            )
        for file in self._sources.files(reference):
            with self._findings.attempt(Place(file)):
                rows = 0
                for row, at in self._rows(file):
                    rows += 1
                    with self._findings.attempt(at):
                        yield self._test(as_test(row) if file.suffix == ".csv" else row, at)
                if not rows:
                    raise Unconvertible("this file holds no test. Check that it is the right one.")

    def _rows(self, file: Path) -> Iterator[tuple[Any, Place]]:
        if file.suffix == ".csv":
            yield from read_csv(self._sources.text(file), Place(file))
        elif file.suffix == ".jsonl":
            for number, line in enumerate(self._sources.text(file).split("\n"), 1):
                with self._findings.attempt(at := Place(file, line=number)):
                    if line.strip():
                        yield parse_json(line, self._sources.name(file), number), at
        elif file.suffix in DOCUMENTS:
            yield from entries(self._sources.document(file), Place(file))
        else:
            raise Unconvertible("tests in this format are not read. Save them as CSV, YAML or JSON.")

    def _test(self, written: Any, place: Place) -> Test:
        written = expect(written, dict, place)
        test = Test(place, vars=self._variables(written.get("vars"), place / "vars"))
        for key, value in written.items():
            if key in _SETTINGS and value is not None:
                test.settings[key], test.places[key] = value, place / key
            elif key not in (*_SETTINGS, *_MAPPINGS, "assert"):
                self._findings.note(
                    place / key, f"`{key}` is not a key of a promptfoo test, and was left out."
                )
        for group in ("options", "metadata"):
            for key, value in expect(written.get(group), dict, place / group).items():
                test.settings[f"{group}.{key}"], test.places[f"{group}.{key}"] = value, place / group / key
        for entry, at in entries(written.get("assert"), place / "assert"):
            test.assertions += entries(*self._sources.load(entry, at))
        return test

    def _variables(self, written: Any, place: Place) -> dict[str, Any]:
        if not isinstance(written, str | list):
            return expect(written, dict, place)
        folder = place.file.parent
        files = [
            f
            for path, at in entries(written, place)
            for f in self._sources.files(expect(path, str, at), folder)
        ]
        return {k: v for f in files for k, v in expect(self._sources.document(f), dict, Place(f)).items()}


def _with_default(test: Test, default: Test) -> Test:
    merged = test.over(default)
    merged.assertions, merged.own = test.assertions, list(test.vars)
    merged.defaults = [] if test.settings.get("options.disableDefaultAsserts") is True else default.assertions
    return merged

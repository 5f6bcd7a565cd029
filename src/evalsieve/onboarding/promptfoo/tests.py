"""Reads promptfoo's tests from their files, and merges them with `scenarios` and `defaultTest`."""

import uuid
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.onboarding.promptfoo.code_runner import CodeRunner
from evalsieve.onboarding.promptfoo.config_files import (
    DOCUMENTS,
    FILE,
    ConfigFiles,
    entries,
    expect,
    is_code,
)
from evalsieve.onboarding.promptfoo.csv_tests import as_test, read_csv
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.params import CHAT
from evalsieve.project.documents import parse_json

Assertions = list[tuple[Any, Place]]
REQUEST_OPTIONS = sorted({*CHAT, "thinking", "passthrough"})
TRANSFORM_VARS = "options.transformVars"
_SETTINGS = {"description", "threshold", "prompts", "providers", "provider", "providerOutput"}
_SETTINGS |= {"assertScoringFunction"}


class Test(Struct):
    place: Place
    settings: dict[str, Any] = {}  # its own keys, with those of `options` and `metadata` under `options.KEY`
    places: dict[str, Place] = {}  # of each setting
    vars: dict[str, Any] = {}
    assertions: Assertions = []
    defaults: Assertions = []  # of `defaultTest`; they come first
    returned: dict[str, Any] = {}  # the `config` that the prompt's function returns for it
    own: list[str] = []  # the variables that do not come from `defaultTest`

    @property
    def request(self) -> dict[str, Any]:
        """Its overrides of the request: the `provider`, and settings such as `temperature`."""
        options = {key: self.settings.get(f"options.{key}") for key in REQUEST_OPTIONS}
        found = self.returned | {key: value for key, value in options.items() if value is not None}
        found["provider"] = self.settings.get("provider")
        return {key: value for key, value in found.items() if value is not None}

    @property
    def described(self) -> dict[str, Any]:
        """What an assertion's code may read of it, besides the variables."""
        own = {key: self.settings[key] for key in ("description", "threshold") if key in self.settings}
        keys = (key for key in self.settings if key.startswith("metadata."))
        return own | {"metadata": {key.removeprefix("metadata."): self.settings[key] for key in keys}}

    def merged_onto(self, under: "Test") -> "Test":
        merged = (under.settings | self.settings, under.places | self.places, under.vars | self.vars)
        return Test(self.place, *merged, under.assertions + self.assertions)

    def with_default(self, default: "Test") -> "Test":
        defaults = [] if self.settings.get("options.disableDefaultAsserts") is True else default.assertions
        return replace(
            self.merged_onto(default), assertions=self.assertions, defaults=defaults, own=list(self.vars)
        )


class TestReader(Struct):
    sources: ConfigFiles
    runner: CodeRunner

    def read(self, config: dict[str, Any], place: Place) -> list[Test]:
        """Returns all tests. Raises if `defaultTest` is broken, since every test would be weaker without it."""
        default = self._test(*self.sources.load(config.get("defaultTest") or {}, place / "defaultTest"))
        default.settings.pop("description", None)
        tests = list(self._listed(config.get("tests"), place / "tests"))
        for scenarios, at in entries(config.get("scenarios"), place / "scenarios"):
            with at.attempt():
                for scenario, within in entries(*self.sources.load(scenarios, at)):
                    tests += self._scenario(expect(scenario, dict, within), within)
        if not tests and not config.get("tests") and not config.get("scenarios"):
            tests = [Test(place / "defaultTest")]
        tests = [test.with_default(default) for test in tests]
        self._transform_variables(tests)
        return tests

    def _transform_variables(self, tests: list[Test]) -> None:
        """Applies each `transformVars` and removes it. One that fails stays, and is reported later."""
        for code in dict.fromkeys(str(each) for t in tests if (each := t.settings.get(TRANSFORM_VARS))):
            group = [test for test in tests if str(test.settings.get(TRANSFORM_VARS)) == code]
            with (place := group[0].places[TRANSFORM_VARS]).attempt():
                calls = [[test.vars, {"prompt": {}, "uuid": str(uuid.uuid4())}] for test in group]
                results = self.runner.run(code, "get_transform", calls, place)
                for test, result in zip(group, results, strict=True):
                    test.vars = test.vars | expect("" if result is None else result, dict, place)
                    del test.settings[TRANSFORM_VARS], test.places[TRANSFORM_VARS]

    def _scenario(self, scenario: dict[str, Any], place: Place) -> Iterator[Test]:
        own = list(self._listed(scenario.get("tests") or [{}], place / "tests"))
        if not scenario.get("config"):
            raise Unconvertible("this scenario has no `config`, so no test of it runs. Add `config: [{}]`.")
        for shared in self._listed(scenario["config"], place / "config"):
            yield from (test.merged_onto(shared) for test in own)

    def _listed(self, written: Any, place: Place) -> Iterator[Test]:
        for entry, at in entries(written, place):
            with at.attempt():
                arguments = []
                if isinstance(entry, dict) and "path" in entry:
                    arguments = [self.sources.load_nested(entry["config"], at)] if entry.get("config") else []
                    entry = expect(entry["path"], str, at / "path")
                if not isinstance(entry, str):
                    yield self._test(entry, at)
                elif is_code(path := entry.removeprefix(FILE)):
                    rows = self.runner.run(FILE + path, "generate_tests", [arguments], at)[0]
                    if not rows or not isinstance(rows, list):
                        raise Unconvertible("this code gives no list of tests. Check the function's name.")
                    yield from self._listed(rows, at)
                elif "://" in path:
                    raise Unconvertible(
                        "these tests are downloaded, which an import never does. Save them as CSV or JSON."
                    )
                else:
                    for file in self.sources.files(path):
                        yield from self._from_file(at.in_file(file))

    def _from_file(self, place: Place) -> Iterator[Test]:
        with place.attempt():
            at = None
            for row, at in self._rows(place):
                with at.attempt():
                    yield self._test(as_test(row) if place.file.suffix == ".csv" else row, at)
            if at is None:
                raise Unconvertible("this file holds no test. Check that it is the right one.")

    def _rows(self, place: Place) -> Iterator[tuple[Any, Place]]:
        if (file := place.file).suffix == ".csv":
            yield from read_csv(self.sources.text(file), place)
        elif file.suffix == ".jsonl":
            for number, line in enumerate(self.sources.text(file).split("\n"), 1):
                with (at := place.in_file(file, number)).attempt():
                    if line.strip():
                        yield parse_json(line, self.sources.name(file), number), at
        elif file.suffix in DOCUMENTS:
            yield from entries(self.sources.document(file), place)
        else:
            raise Unconvertible("tests in this format are not read. Save them as CSV, YAML or JSON.")

    def _test(self, written: Any, place: Place) -> Test:
        written = expect(written, dict, place)
        test = Test(place, vars=self._variables(written.get("vars"), place / "vars"))
        for key, value in written.items():
            if key in _SETTINGS and value is not None:
                test.settings[key], test.places[key] = value, place / key
            elif key not in (*_SETTINGS, "vars", "options", "metadata", "assert"):
                (place / key).note(f"`{key}` is not a key of a promptfoo test, and was left out.")
        for group in ("options", "metadata"):
            for key, value in expect(written.get(group), dict, place / group).items():
                test.settings[f"{group}.{key}"], test.places[f"{group}.{key}"] = value, place / group / key
        for entry, at in entries(written.get("assert"), place / "assert"):
            test.assertions += entries(*self.sources.load(entry, at))
        return test

    def _variables(self, written: Any, place: Place) -> dict[str, Any]:
        if not isinstance(written, str | list):
            return expect(written, dict, place)
        found: dict[str, Any] = {}
        for path, at in entries(written, place):
            for file in self.sources.files(expect(path, str, at), place.file.parent):
                found |= expect(self.sources.document(file), dict, at.in_file(file))
        return found

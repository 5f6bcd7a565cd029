"""The `evals` fixture. Every pytest run imports this, so it imports nothing heavy until `--evals` is given."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from evalsieve.errors import EvalsieveError

if TYPE_CHECKING:
    from evalsieve.api import Evals
    from evalsieve.api.summary import Ending

_FORMATS = ("markdown", "json", "html")
_NOT_ASKED = "evals call models, so they run only with --evals"
_OPEN = pytest.StashKey["Evals"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalsieve")
    group.addoption("--evals", action="store_true", help="Run the tests that use the `evals` fixture.")
    group.addoption(
        "--evals-fresh", action="store_true", help="Draw new samples instead of reusing stored ones."
    )
    group.addoption("--evals-config", type=Path, metavar="PATH", help="Default: the nearest evalsieve.yaml.")
    for kind in _FORMATS:
        group.addoption(
            f"--evals-{kind}", type=Path, metavar="PATH", help=f"Write the evals' result as {kind}."
        )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("evals") and not config.getoption("collectonly"):
        try:
            config.pluginmanager.register(_Reporter(config))
        except EvalsieveError as error:
            raise pytest.UsageError(str(error)) from None


@pytest.fixture(scope="session")
def evals(pytestconfig: pytest.Config) -> Iterator["Evals"]:
    """Asks targets and asserts on their answers. A test that uses it is skipped without `--evals`."""
    if not pytestconfig.getoption("evals"):
        pytest.skip(_NOT_ASKED)
    from evalsieve.api import Evals

    with Evals(pytestconfig.getoption("evals_config"), fresh=pytestconfig.getoption("evals_fresh")) as opened:
        pytestconfig.stash[_OPEN] = opened
        yield opened
        del pytestconfig.stash[_OPEN]


class _Reporter:
    """Keeps "could not run" apart from "failed", in pytest's output and in its exit code."""

    def __init__(self, config: pytest.Config) -> None:
        from evalsieve.cli.outputs import Outputs

        self._config = config
        self._is_worker = hasattr(config, "workerinput")  # of pytest-xdist, whose controller gets the reports
        paths = {kind: path for kind in _FORMATS if (path := config.getoption(f"evals_{kind}"))}
        self._outputs = Outputs({} if self._is_worker else paths)
        self._outputs.prepare()
        self._records: list[str] = []
        self._errors: list[str] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        while isinstance(error, BaseExceptionGroup) and (outages := error.subgroup(EvalsieveError)):
            error = outages.exceptions[0]
        ending: Ending = "failed" if report.failed else "passed"
        if isinstance(error, EvalsieveError):
            from evalsieve.cli.failures import describe
            from evalsieve.report.sanitize import for_terminal

            ending = "error"
            report.outcome = "failed"
            report.longrepr = f"Could not run: {for_terminal(describe(error))}"
            report.__dict__.pop("wasxfail", None)  # an outage is not the failure that was expected
            report.__dict__["evalsieve_error"] = report.longrepr
        if "evals" not in getattr(item, "fixturenames", ()):
            return report
        evals = self._config.stash.get(_OPEN, None)
        if call.when == "teardown":
            if report.failed:
                report.__dict__.setdefault("evalsieve_error", f"The teardown of {item.nodeid} failed.")
            if evals:
                evals.asked.clear()  # a skipped test's questions are not the next one's
        elif evals and not report.skipped and (report.failed or call.when == "call"):
            from evalsieve.api.summary import record_test

            file, line, _ = item.location
            place = (Path(file).as_posix(), (line or 0) + 1)
            name = item.nodeid.partition("::")[2]
            report.__dict__["evalsieve_record"] = record_test(
                evals, name, place, ending, str(error or ""), os.getpid()
            )
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "evalsieve_record", None):
            self._records.append(record)
        elif error := getattr(report, "evalsieve_error", None):
            self._errors.append(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if hasattr(report, "evalsieve_error") else None

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._is_worker:
            return
        from evalsieve.api.summary import summarise
        from evalsieve.result.model import EXIT_CODES

        self._result = result = summarise(self._records)
        cut_short = session.shouldfail and result.verdict == "pass"  # by -x, at a test that is no eval
        if (exitstatus > pytest.ExitCode.TESTS_FAILED or cut_short) and self._records:
            self._errors.append("The test run did not finish.")
        if self._errors:
            result.verdict = "error"
            result.errors = list(dict.fromkeys(self._errors))
        self._outputs.write(result)
        session.exitstatus = max(exitstatus, EXIT_CODES[result.verdict])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        from evalsieve.report.headline import headline
        from evalsieve.report.sanitize import for_terminal

        terminalreporter.write_line(f"evalsieve: {for_terminal(headline(self._result))}")

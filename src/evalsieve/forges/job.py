"""The `publish` command in a CI job: reads the job's environment, and writes to the runner and the forge."""

from collections.abc import Callable, Mapping
from pathlib import Path

from evalsieve.errors import EvalsieveError, InputError
from evalsieve.forges import actions
from evalsieve.forges.address import ci_address, run_url
from evalsieve.forges.api import Refused
from evalsieve.forges.connect import connect
from evalsieve.forges.event import ForgeName, read_event
from evalsieve.forges.publisher import Publisher, PublishReport
from evalsieve.forges.result_file import load_result
from evalsieve.forges.review import confirm_by_job, handle_checkbox_edit
from evalsieve.project.git import commit_of
from evalsieve.project.project import CONFIG_NAMES, find_config
from evalsieve.project.revision import WorkingTree
from evalsieve.redaction import Redactor
from evalsieve.report.case_order import flipped
from evalsieve.report.headline import headline
from evalsieve.report.markdown import Links, render_markdown
from evalsieve.report.sanitize import for_terminal
from evalsieve.result.model import EXIT_CODES, Result

_PERMISSION_ADVICE: dict[ForgeName, str] = {
    "github": "The job needs `pull-requests: write` and `statuses: write`, which forks do not get.",
    "gitea": "The job needs `contents: write` and `pull-requests: write`, which forks do not get.",
    "gitlab": "It needs an access token with the `api` scope and the Developer role, which forks do not get.",
}
_READ_ONLY = (403, 423)  # 423: archived


class Job:
    def __init__(
        self,
        forge: ForgeName,
        environ: Mapping[str, str],
        config: Path | None,
        author: str | None,
        echo: Callable[[str], None],
    ) -> None:
        self._environ, self._author, self._echo = environ, author, echo
        self._address, self._event = ci_address(forge, environ), read_event(environ)
        self._redact = Redactor(environ)
        self._project, self._is_named = _project_path(config), config is not None

    async def publish(self, path: Path, report_url: str | None) -> None:
        event, environ = self._event, self._environ
        if event.kind == "comment":  # it runs on the default branch's commit, which the result is not about
            raise InputError("An issue_comment event has no commit to post on. Use `publish --review` there.")
        if event.kind == "relay":  # the fork chooses neither the project nor the commit
            result = load_result(path, self._project, None, overrides=True)
        else:
            commits = {
                event.head,
                environ.get("GITHUB_SHA"),
                environ.get("CI_COMMIT_SHA"),
                commit_of(Path(), "HEAD"),
            }
            result = load_result(path, self._project, set(filter(None, commits)), overrides=self._is_named)
        links = Links(
            self._address.source_url(event.head), report_url or run_url(self._address, environ, event.run)
        )
        if self._address.forge != "gitlab":
            self._write_actions_output(result, links)
        try:
            async with connect(self._address, environ) as forge:
                report = await Publisher(forge, event, result, links, self._author, environ).publish()
        except Refused as error:
            report = PublishReport("", [], [error])
        actions.set_outputs(environ, {"comment-url": report.comment_url})
        self._print("\n".join([headline(result), *report.notes]))
        self._report_failures(report.failures)
        # Elsewhere a missing status blocks the merge. GitLab would just let the pipeline pass.
        unread = event.number and result.review == "required" and flipped(result)
        if unread and report.failures and self._address.forge == "gitlab":
            raise InputError(
                "`review: required` cannot hold this merge request without a token that may write."
            )

    async def review(self) -> None:
        event, on_gitlab = self._event, self._address.forge == "gitlab"
        if event.kind != ("pull_request" if on_gitlab else "comment"):
            raise InputError(
                "--review runs on a pull request's issue_comment event, "
                "or on GitLab in a manual job of a merge request's pipeline."
            )
        async with connect(self._address, self._environ) as forge:
            if on_gitlab:
                self._print(await confirm_by_job(forge, event, self._project, self._author, self._environ))
            else:
                self._print(await handle_checkbox_edit(forge, event, self._author))

    def _write_actions_output(self, result: Result, links: Links) -> None:
        actions.append_summary(
            self._environ, self._redact(render_markdown(result, links, actions.SUMMARY_LIMIT))
        )
        code, message = str(EXIT_CODES[result.verdict]), self._redact(headline(result))
        actions.set_outputs(
            self._environ, {"verdict": result.verdict, "exit-code": code, "headline": message}
        )
        if self._event.kind != "relay":
            for annotation in actions.annotations(result):
                self._echo(self._redact(annotation))

    def _report_failures(self, failures: list[EvalsieveError]) -> None:
        """Warns of a read-only token, which is normal for forks, and raises for any other failure."""
        denied = [error for error in failures if isinstance(error, Refused) and error.status in _READ_ONLY]
        if denied:
            message = self._redact(
                f"Not everything was posted. {denied[0]} {_PERMISSION_ADVICE[self._address.forge]}"
            )
            if self._address.forge == "gitlab":
                self._print(f"Warning: {message}")
            else:
                message += " The result is in the job summary."
                self._echo(actions.command("warning", message, title="evalsieve"))
        if others := [str(error) for error in failures if error not in denied]:
            raise EvalsieveError("Could not publish the result.\n" + "\n".join(others))

    def _print(self, text: str) -> None:
        self._echo(for_terminal(self._redact(text)))


def _project_path(config: Path | None) -> str:
    """Returns the config's path from the repository's root. A job that only publishes may have no checkout."""
    try:
        file = find_config(config)
    except InputError:
        if config is None:
            return CONFIG_NAMES[0]
        file = (
            config if config.suffix in (".yaml", ".yml", ".json") else config / CONFIG_NAMES[0]
        ).absolute()
    return WorkingTree(Path()).path_of(file)

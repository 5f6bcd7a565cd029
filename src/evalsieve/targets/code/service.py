"""A running service as a target: the case is POSTed to it as JSON."""

import re
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from string import Template
from typing import Any

import msgspec

from evalsieve.answer import Answer, json_or
from evalsieve.attachment import key_parts
from evalsieve.digest import digest
from evalsieve.errors import CaseError, EvalsieveError, InputError, Outage, Unusable
from evalsieve.project.cases import Case
from evalsieve.project.config import Service
from evalsieve.project.project import Suite
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.http import Http, TimedOut, host_of
from evalsieve.providers.retry import with_retries
from evalsieve.providers.throttle import Throttle
from evalsieve.redaction import Redactor
from evalsieve.targets.code.attached import as_content
from evalsieve.targets.code.results import build_answer, case_json, parse_output

_ABOUT_THE_DEPLOYMENT = re.compile("commit|sha|git|revision|release|version|build|deploy", re.IGNORECASE)
_COMMIT = re.compile(r"(?<![0-9a-f])[0-9a-f]{7,40}(?![0-9a-f])")
_MAX_COMMITS = 8  # a header may differ in every reply
_ERROR_KEYS = {"error", "message", "detail", "code", "status", "type", "request_id"}


class ServiceTarget:
    def __init__(
        self,
        suite: Suite,
        side: str,
        identity: bytes,
        environ: Mapping[str, str],
        redact: Redactor,
        http: Http,
    ) -> None:
        service = suite.config.http
        self._service = service if isinstance(service, Service) else Service(str(service))
        self._where, self._timeout = f"{suite.where}.http", suite.config.timeout
        self._suite = suite
        self._side, self._identity, self._environ, self._http = side, identity, environ, http
        self._written = self._service.head if side == "head" else self._service.base
        self._url = Template(self._written or "").safe_substitute(environ)
        self.version = ""  # as the service has named it in this run
        self.commits: set[str] = set()  # what looks like a commit's id in the headers about its deployment
        self._redact, self._throttle = redact, Throttle()
        named = {name: environ.get(name, "") for name in self._service.headers.values()}
        redact.learn(named | {"URL": self._url}, named)

    def key(self, case: Case) -> bytes:
        return digest(self._identity, self._side, self._url, self._body(case), *key_parts(case.files))

    def accepts(self, answer: Answer) -> bool:
        """A URL may serve another deployment at any time, so only the same version's answers still hold."""
        return bool(self.version) and answer.version == self.version

    async def prepare(self) -> None:
        _ = self._headers

    async def answer(self, case: Case) -> Answer:
        return await with_retries(
            lambda: self._attempt(case),
            lambda failure, _: Outage(f"{self._describe(failure)} Rerun when it is back."),
            throttle=self._throttle,
        )

    async def _attempt(self, case: Case) -> Answer | Failure:
        """Sends the case once. The status alone says what is permanent: a service's error text is its own."""
        body = self._body(case, as_content(case.files))
        started = time.monotonic()
        try:
            reply = await self._http.request("POST", self._url, self._headers, body, self._timeout)
        except Outage as error:  # a timeout has already taken all the time that the suite allows
            return Failure("temporary", str(error), final=isinstance(error, TimedOut))
        status, text = reply.status, reply.body.decode("utf-8-sig", errors="replace")
        problem = _failure_in(text) if 200 <= status < 300 else text
        failure = classify(status, reply.headers, self._redact.within(problem))  # which shortens its text
        if failure is None:
            self._check_version(reply.headers)
            answer = self._read(text, (time.monotonic() - started) * 1000)
            answer.version = self.version
            return answer
        if status in (401, 403, 404, 405, 407) or 300 <= status < 400:
            raise InputError(
                f"{self._describe(failure)} Check the {self._side} URL and `headers` of {self._where}."
            )
        if 400 <= status < 500 and status not in (408, 429):
            if self._service.version and self._service.version in reply.headers:
                self._check_version(reply.headers)
            raise CaseError(self._describe(failure))
        return (
            failure if failure.kind == "rate_limited" else msgspec.structs.replace(failure, kind="temporary")
        )

    def _body(self, case: Case, files: Sequence[object] = ()) -> bytes:
        if (body := self._service.body) is None:
            return case_json(case, files)
        if case.files or case.turns:
            raise InputError(
                f"{self._where}: a `body` has no place for `files` or `turns`. Remove one or the other."
            )
        if self._suite.is_promptfoo:
            from evalsieve.project.formats.promptfoo import json_body

            return msgspec.json.encode(json_body(body, case.vars | {"prompt": case.input}))
        project = self._suite.project
        return msgspec.json.encode(project.renderer.fill_data(body, project.path, case.variables, str))

    def _check_version(self, headers: Mapping[str, str]) -> None:
        """Notes the version that a reply names. Raises if it names none, or another than the earlier replies."""
        for name, value in headers.items():
            if _ABOUT_THE_DEPLOYMENT.search(name) or name.lower() == (self._service.version or "").lower():
                self.commits.update(_COMMIT.findall(value) if len(self.commits) < _MAX_COMMITS else ())
        if not (header := self._service.version):
            return
        source = f"{self._where}: {self._side}'s service at {host_of(self._url)}"
        if not (version := headers.get(header, "").strip()):
            raise InputError(
                f"{source} sent no {header} header. Send it with every reply, or remove `version`."
            )
        version = version.encode(errors="replace").decode()  # a header may hold bytes that are not text
        self.version = self.version or version
        if version != self.version:
            raise EvalsieveError(
                f"{source} changed from version {self.version} to {version} during the run. "
                "Rerun when the deployment has finished."
            )

    def _describe(self, failure: Failure) -> str:
        return self._redact.error(f"The service at {host_of(self._url)}: {failure.message.rstrip('.')}.")

    @cached_property
    def _headers(self) -> dict[str, str]:
        """The request's headers. Raises if the URL or a variable is missing or not valid."""
        if not self._written:
            raise Unusable(f"{self._where} has no `base` URL. Add one, where the base revision is served.")
        for name in (*Template(self._written).get_identifiers(), *self._service.headers.values()):
            if not self._environ.get(name, "").strip():
                shown = name if name.isidentifier() else "a header's variable"
                raise InputError(
                    f"{self._where}: {shown} is not set. Export it, or in CI add it as a secret."
                )
        if not self._url.startswith(("http://", "https://")):
            raise InputError(f"{self._where}: the {self._side} URL must start with http:// or https://.")
        if self._side == "base" and self._url == Template(self._service.head).safe_substitute(self._environ):
            raise InputError(f"{self._where}: `base` and `head` are one URL, so nothing would be compared.")
        named = {header: self._environ[name].strip() for header, name in self._service.headers.items()}
        return {"Content-Type": "application/json"} | named

    def _read(self, text: str, milliseconds: float) -> Answer:
        source = f"The service at {host_of(self._url)}"
        if not text.strip():
            raise CaseError(f"{source} sent an empty reply.")
        result = text if self._service.output == "." else parse_output(text)
        if (path := self._service.output) and path != ".":
            try:
                whole: Any = msgspec.json.decode(text)
                value = whole
                for step in path.split("."):
                    value = value[int(step) if isinstance(value, list) else step]
            except (LookupError, TypeError, ValueError):
                raise CaseError(f"{source} sent no `{path}`: {self._redact.error(text)[:200]}") from None
            others = whole if isinstance(whole, dict) else {}
            result = {key: item for key, item in others.items() if key != path} | {"output": value}
        return build_answer(source, [self._redact.within(result)], milliseconds, Answer(""))


def _failure_in(text: str) -> object:
    """Returns a 2xx response's JSON if it has only error fields and no answer. Otherwise None."""
    data = json_or(text, None)
    has_no_answer = isinstance(data, dict) and not any(data.get(key) for key in data.keys() - _ERROR_KEYS)
    return data if has_no_answer else None

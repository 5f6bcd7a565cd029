"""The worker's main loop, which speaks protocol.py."""

from __future__ import annotations

import json
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from .clock import Clock
from .errors import describe
from .function import Function
from .loading import exists, load_export
from .prompt import evaluate
from .protocol import REPLY
from .values import encode


class Export:
    """What the worker has loaded. Each public method is one that a request may name."""

    def __init__(self, module: str, name: str) -> None:
        self._value = load_export(module, name)
        self.files: list[str] = []  # the paths of the current case's images and PDFs

    def call(self, arguments: dict[str, Any]) -> Any:
        return self._function.call(arguments, self.files)

    def run_conversation(self, case: dict[str, Any]) -> list[Any]:
        return self._function.run_conversation(case, self.files)

    def declares(self, name: str) -> bool:
        return self._function.declares(name)

    def evaluate_prompt(self, request: dict[str, Any]) -> dict[str, Any]:
        return evaluate(self._value, request["variables"])

    @cached_property
    def _function(self) -> Function:
        return Function(self._value)


def _protect_checkout(checkout: Path, copy: Path) -> None:
    """Refuses to open the user's own files for writing, as code could through a link or an absolute path."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(arguments[0], int):
            real = Path(os.path.realpath(os.fsdecode(arguments[0])))
            if real.is_relative_to(checkout) and not real.is_relative_to(copy.parent.parent):
                raise PermissionError(f"a target may not write to the checkout: {real}")

    sys.addaudithook(audit)


def main() -> None:
    # The protocol uses copies of the pipes, so that the user's code can print and read without breaking it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    copy, module, name = os.environ["EVALSIEVE_COPY"], sys.argv.pop(1), sys.argv.pop(1)
    roots = [str(root) for root in (Path.cwd(), Path.cwd() / "src") if exists(root)]
    sys.path[:0] = roots
    _protect_checkout(Path(os.environ["EVALSIEVE_CHECKOUT"]), Path(copy))
    export, clock = None, Clock()
    for line in requests:
        request = json.loads(line)
        try:
            export = export or Export(module, name)
            if os.environ.get("EVALSIEVE_ONLY_LOADS"):
                sys.audit("evalsieve.stop")  # evalsieve_reads.py then logs what a call may yet import
            export.files = request.get("files", [])
            started = clock.milliseconds()
            value = getattr(export, request["method"])(request["argument"]) if request else None
            reply = encode({"value": value, "ms": round(clock.milliseconds() - started, 1)})
        except BaseException as error:  # sys.exit() too
            reply = encode(describe(error, copy))
        replies.write(b"\n%b%b\n" % (REPLY, reply))
        replies.flush()

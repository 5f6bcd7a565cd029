"""Starts the user's programs so that none of their processes or files outlives the run."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

from evalsieve import limits
from evalsieve.targets.code.scripts import cleanup

SCRIPTS = Path(cleanup.__file__).parent
BIN, PYTHON = ("Scripts", "python.exe") if sys.platform == "win32" else ("bin", "python")  # in a venv
_TAIL_BYTES = 16_384
_TAIL_LINES = 12
_LIBRARY_FRAME = re.compile(r"\n +at .*(node:|node_modules/).*")
_DRAIN_SECONDS = 0.5  # a daemon may hold the pipes open for ever


class Process(asyncio.SubprocessProtocol):
    """A running program and its output. When it exits, its child processes are killed."""

    def __init__(self, report_group: Callable[[int], None]) -> None:
        self.output = bytearray()
        self.overflowed = False
        self.changed = asyncio.Event()  # more output, or the end
        self.ended = asyncio.Event()
        self._errors = b""
        self._report_group = report_group

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self._report_group(self._transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._errors = (self._errors + data)[-_TAIL_BYTES:]
        elif len(self.output) + len(data) > limits.ANSWER_BYTES:
            self.overflowed = True
            self.kill()
        else:
            self.output += data
            self.changed.set()

    def process_exited(self) -> None:
        cleanup.kill_group(self._transport.get_pid())
        self._report_group(-self._transport.get_pid())
        asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self._transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport.close()
        self.ended.set()
        self.changed.set()

    async def finish(self, feed: bytes) -> None:
        """Writes `feed` to its standard input, and waits for it to exit."""
        try:
            self.stdin.write(feed)
            self.stdin.close()
            await self.ended.wait()
        finally:
            self.kill()

    def kill(self) -> None:
        if self.code is None:
            cleanup.kill_group(self._transport.get_pid())

    @property
    def code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def output_tail(self) -> str:
        """The end of its standard error, or else of its output."""
        printed = self._errors or bytes(self.output[-_TAIL_BYTES:])
        if len(printed) == _TAIL_BYTES:  # the cut may leave the end of a secret, which would go unrecognised
            printed = b"".join(printed.split(maxsplit=1)[1:]) or printed
        return printed.decode(errors="replace").strip()

    @property
    def exit_description(self) -> str:
        """How it exited and the last lines that it printed, to follow its name in a message."""
        if self.overflowed:
            return f"answered with more than {limits.ANSWER_BYTES >> 20} MB, which is the limit."
        code = self.code or 0
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        tail = _LIBRARY_FRAME.sub("", self.output_tail)  # Node prints many of these after the message
        return how + (":\n" + "\n".join(tail.splitlines()[-_TAIL_LINES:]) if tail else ".")


class Processes:
    """A scratch folder and the programs that run in it. scripts/cleanup.py removes both at the end."""

    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="evalsieve-")).resolve()
        self._running: dict[Process, None] = {}
        self._cleanup = subprocess.Popen(
            [sys.executable, "-I", "-S", cleanup.__file__, str(self.scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    async def start(self, command: str | Sequence[str], folder: Path, environ: Mapping[str, str]) -> Process:
        """Starts a program. A command that is one string is run by the shell."""
        loop, process = asyncio.get_running_loop(), Process(self._report_group)
        env = {**environ, cleanup.MARK: os.fspath(self.scratch)}
        if isinstance(command, str):
            await loop.subprocess_shell(lambda: process, command, cwd=folder, env=env, start_new_session=True)
        else:
            await loop.subprocess_exec(lambda: process, *command, cwd=folder, env=env, start_new_session=True)
        self._running = dict.fromkeys([*(p for p in self._running if not p.ended.is_set()), process])
        return process

    async def close(self) -> None:
        for process in self._running:
            process.kill()
        try:
            for process in self._running:
                await process.ended.wait()
        finally:
            self._cleanup.communicate()

    def _report_group(self, leader: int) -> None:
        """Tells the cleanup process that a group has started (its id) or ended (minus its id)."""
        if self._cleanup.stdin and not self._cleanup.stdin.closed:
            self._cleanup.stdin.write(b"%+d\n" % leader)

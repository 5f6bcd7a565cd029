"""Kills the targets' processes and deletes their files once evalsieve exits, even if it was killed.

Standard input names process groups as they start (`+ID`) and end (`-ID`). Cleanup begins when it closes.
"""

import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

MARK = "EVALSIEVE_SCRATCH"  # inherited by every process of a run's targets


def kill_group(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _kill_daemons(scratch: str) -> None:
    """Kills the processes that left their group. On Linux, `MARK` in their environment identifies them."""
    mark = os.fsencode(f"\0{MARK}={scratch}\0")
    for file in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark in b"\0" + file.read_bytes():
                os.kill(int(file.parent.name), signal.SIGKILL)


def _delete(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    for folder, _, _ in os.walk(scratch):  # what is left is in read-only folders
        with contextlib.suppress(OSError):
            Path(folder).chmod(stat.S_IRWXU)
    shutil.rmtree(scratch, ignore_errors=True)


def main(scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    groups = set()
    for line in sys.stdin:
        if (leader := int(line)) > 0:
            groups.add(leader)
        else:
            groups.discard(-leader)
    for leader in groups:
        kill_group(leader)
    _kill_daemons(scratch)
    _delete(scratch)


if __name__ == "__main__":
    main(sys.argv[1])

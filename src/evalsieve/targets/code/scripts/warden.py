"""Outlives evalsieve, however that ends, to end the targets' processes and delete their files.

Standard input names process groups as they start (`+ID`) and end (`-ID`). Its end is the signal.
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


def end_group(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _end_strays(scratch: str) -> None:
    """Daemons leave their group, but on Linux their environment shows whose they are."""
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
        end_group(leader)
    _end_strays(scratch)
    _delete(scratch)


if __name__ == "__main__":
    main(sys.argv[1])

"""Runs a command and prints what it cost. A child's peak memory starts from its parent's, so this one is small."""

import json
import os
import sys
import time

log, *command = sys.argv[1:]
output = [
    (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
    (os.POSIX_SPAWN_DUP2, 1, 2),
]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=output), 0)
wall = time.perf_counter() - started
print(
    json.dumps(
        [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024]
    )
)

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
child = os.posix_spawnp(command[0], command, os.environ, file_actions=output)
if os.environ.get("BENCHMARK_ORPHANS"):  # such as a loader's compiler, whose time no parent would collect
    import ctypes

    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
_, status, usage = os.wait4(child, 0)
wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
try:
    while True:
        cpu += sum(os.wait4(-1, 0)[2][:2])
except ChildProcessError:
    print(json.dumps([os.waitstatus_to_exitcode(status), cpu, wall, usage.ru_maxrss / 1024]))

"""One revision's pools of workers. This is where a function's language is told apart."""

from contextlib import AbstractAsyncContextManager
from functools import partial

from evalsieve.project.project import Project
from evalsieve.project.prompt_formats import python_module_path
from evalsieve.schema import is_javascript, split_function
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.pool import Pool
from evalsieve.targets.code.processes import SCRIPTS
from evalsieve.targets.code.worker import Worker

_WORKERS_PER_CALL = 3  # idle workers are ended beyond this many for each call that may run at once
# Node cannot move its own descriptors. With the protocol on 3 and 4, the user's code can print and read freely.
_OFF_THE_STANDARD_STREAMS = ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]


class Workers:
    def __init__(self, project: Project, concurrency: int) -> None:
        self._project, self._concurrency = project, concurrency
        self._pools: dict[Launcher, Pool] = {}

    def lend(self, launcher: Launcher, reference: str, record: bool) -> AbstractAsyncContextManager[Worker]:
        """Lends a worker that has loaded `reference`. A launcher serves one reference."""
        if launcher not in self._pools:
            self._pools[launcher] = Pool(partial(self._start, launcher, reference, record), self._concurrency)
        return self._pools[launcher].worker()

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    async def _start(self, launcher: Launcher, reference: str, record: bool) -> Worker:
        pools = sorted(self._pools.values(), key=lambda pool: -pool.alive)
        if sum(pool.alive for pool in pools) >= _WORKERS_PER_CALL * self._concurrency:
            any(pool.stop_idle_worker() for pool in pools)
        return await Worker.start(launcher, reference, self._command(launcher, reference), record)

    def _command(self, launcher: Launcher, reference: str) -> list[str]:
        workspace, (module, name) = launcher.workspace, split_function(reference)
        path = self._project.locate(module)
        file = str((self._project.revision.root if path.startswith("../") else workspace.copy) / path)
        # `app.ts` may also be the Python module app/ts.py.
        if is_javascript(module) and not python_module_path(self._project, module):
            script = str(SCRIPTS / "node" / "worker" / "serve.cjs")
            return [
                *_OFF_THE_STANDARD_STREAMS,
                workspace.node(launcher.config, reference),
                script,
                file,
                name,
            ]
        script = str(SCRIPTS / "evalsieve_worker" / "__main__.py")
        return [workspace.python(launcher.config), script, file if module.endswith(".py") else module, name]

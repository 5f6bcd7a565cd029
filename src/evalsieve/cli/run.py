"""`evalsieve run`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.model_options import key_option, model_keys, provider_option
from evalsieve.cli.outputs import Outputs, output_options
from evalsieve.cli.running import run_and_report, sampling_options, shard_option
from evalsieve.cli.selecting import selection_options
from evalsieve.commands.run import project_without_config, run
from evalsieve.commands.shards import Shard
from evalsieve.errors import InputError
from evalsieve.plan.choice import Selection
from evalsieve.project.project import Project, open_project
from evalsieve.result.model import Result
from evalsieve.sampling.session import Options
from evalsieve.verdict.majority import VOTES

_FILE = click.Path(path_type=Path)


@click.command("run")
@selection_options
@click.option("--samples", type=int, default=VOTES, show_default=True, help="For each case; an odd number.")
@click.option(
    "--threshold", metavar="RATE", help="Share of cases that must pass.  [default: min_pass_rate, else 0.9]"
)
@click.option("--record", is_flag=True, help="Add the run to `evalsieve history`. Implies --fresh.")
@config_option
@click.option("--set", "cases", type=_FILE, help="Without a config: the case file.")
@click.option("--prompt", type=_FILE, help="Without a config: the prompt file, or FILE.py:NAME.")
@click.option("--model", metavar="SLUG", help="Without a config: the model.")
@click.option("--base-url", metavar="URL", help="Without a config: an OpenAI-compatible server.")
@provider_option
@key_option
@shard_option
@sampling_options
@output_options
def command(
    selection: Selection,
    samples: int,
    threshold: str | None,
    record: bool,
    config: Path | None,
    cases: Path | None,
    prompt: Path | None,
    shard: Shard | None,
    options: Options,
    outputs: Outputs,
    **model: Any,
) -> int:
    """Run one revision: a majority vote for each case, and the pass rate against a floor. Needs no git."""

    async def work(options: Options) -> Result:
        if samples < 1 or samples % 2 == 0:
            raise InputError(f"--samples {samples}: a majority needs an odd number. Use 1, 3 or 5.")
        floor = _floor(threshold)
        project = _project(config, cases, prompt, model)
        if record and shard:
            raise InputError(
                "A shard cannot be recorded. Run the shards with --fresh, and `merge` with --record."
            )
        if record:
            from evalsieve.commands.history.command import run_and_record

            return await run_and_record(project, selection, samples, floor, options)
        return await run(project, selection, samples, floor, options, shard)

    return run_and_report("run", work, options, outputs, config, shard)


def _floor(threshold: str | None) -> float | None:
    if threshold is None:
        return None
    with suppress(ValueError):
        if 0 < (floor := float(threshold)) <= 1:
            return floor
    raise InputError(f"--threshold {threshold!r} must be a number above 0 and at most 1. For 90%, write 0.9.")


def _project(config: Path | None, cases: Path | None, prompt: Path | None, model: dict[str, Any]) -> Project:
    model = model_keys(model)
    if not (cases or prompt or model):
        return open_project(config)
    if config or not (cases and prompt and "model" in model):
        raise InputError(
            "To run without a config, give --set, --prompt and --model together, and no --config."
        )
    for flag, file in (("--set", cases), ("--prompt", Path(re.sub(r"(?<=\.py):[\w.]+$", "", str(prompt))))):
        if not file.is_file():
            raise InputError(f"{flag} {file}: there is no such file. Check the path.")
    return project_without_config(cases, prompt, model)

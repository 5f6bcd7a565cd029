"""`evalsieve report`: renders a saved result."""

from pathlib import Path

import click

from evalsieve.cli.outputs import Outputs, output_options, show
from evalsieve.result.files import decode_result


@click.command("report")
@click.argument("path", metavar="RESULT.json", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@output_options
def command(path: Path, outputs: Outputs) -> None:
    """Render a result that `--json` wrote. With no option, show it in the terminal.

    Exits 0 whatever the result's verdict is.
    """
    if any(target.resolve() == path.resolve() for target in outputs.paths.values()):
        raise click.UsageError(f"{path} is the result itself. Write to another file.")
    outputs.protect_inputs()
    result = decode_result(path.read_bytes(), str(path))
    if outputs.paths:
        outputs.write(result)
    else:
        show(result)

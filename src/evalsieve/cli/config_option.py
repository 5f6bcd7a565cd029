"""`--config`, apart from the other shared options so that a light command does not import the sampler."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The config, or its folder.  [default: the nearest evalsieve.yaml]",
)

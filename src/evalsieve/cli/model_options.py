"""The options that describe a model without a config."""

from collections.abc import Mapping
from typing import Any

import click

from evalsieve.providers.registry import PROVIDERS

provider_option = click.option(
    "--provider",
    type=click.Choice(list(PROVIDERS)),
    help="[default: openai with --base-url, else openrouter]",
)
key_option = click.option(
    "--api-key-env", metavar="NAME", help="The variable that holds the key for --base-url."
)


def model_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """As a config's model has them; empty if none of the options was given."""
    given = {name: value for name, value in options.items() if value is not None}
    return {"provider": "openai" if "base_url" in given else "openrouter", **given} if given else {}

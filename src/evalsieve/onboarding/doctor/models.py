"""Checks the API keys, the models and the judge, without any paid call."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from evalsieve.answer import Usage
from evalsieve.errors import InputError, Outage, Unusable
from evalsieve.onboarding.codeowners import labels_file
from evalsieve.onboarding.doctor.finding import Finding
from evalsieve.onboarding.keys import secret_variables
from evalsieve.project.project import Project
from evalsieve.providers.client import ChatClient
from evalsieve.providers.config import Model
from evalsieve.providers.http import Http
from evalsieve.providers.names import family, moving_alias
from evalsieve.providers.prices import Prices
from evalsieve.providers.registry import PROVIDERS, key_variable
from evalsieve.redaction import Redactor
from evalsieve.sampling.keys import Keys

_TIMEOUT = 15.0
_TRY = "Run `evalsieve run --samples 1` to try it."


async def check_models(project: Project, environ: Mapping[str, str]) -> list[Finding]:
    secret_names = secret_variables(project)
    http, redact = Http(environ), Redactor(environ, secret_names)
    keys = Keys(project, environ, redact, secret_names)
    variables = secret_variables(project, keys)
    models = project.config.models
    # A service's headers are not looked up in `.env`.
    for_models = {key_variable(model, keys) for model in models.values()}
    prompted = (suite for suite in project.suites.values() if suite.config.prompt)
    with_tools = {suite.config.model or next(iter(models)) for suite in prompted if suite.prompt.tools}
    connect = partial(ChatClient, http=http, prices=Prices(), environ=keys, redact=redact)
    try:
        answers = await asyncio.gather(
            *(
                _ask_provider(name, model, connect, ["tools"] if name in with_tools else [], keys)
                for name, model in models.items()
            )
        )
    finally:
        await http.close()
    return [
        *(_key(variable, keys if variable in for_models else environ) for variable in variables),
        *(finding for findings in answers for finding in findings),
        *(_pinning(name, model) for name, model in models.items()),
        *_spend_cap(project),
        *_judges(project),
    ]


def _key(variable: str, environ: Mapping[str, str]) -> Finding:
    if environ.get(variable, "").strip():
        return Finding("ok", f"{variable} is set")
    return Finding("problem", f"{variable} is not set", "Export it here, and add it to CI as a secret.")


async def _ask_provider(
    name: str,
    model: Model,
    connect: Callable[[Model], ChatClient],
    features: list[str],
    environ: Mapping[str, str],
) -> list[Finding]:
    """Checks that the provider lists the model and supports what the config asks of it."""
    label = f"Model `{name}` ({model.model})"
    if (variable := key_variable(model, environ)) and not environ.get(variable, "").strip():
        return [Finding("unknown", f"{label} was not looked up", f"Set {variable}, and run this again.")]
    try:
        client = connect(replace(model, retries=0, timeout=_TIMEOUT))
        await client.prepare(features)
        live = await client.is_live()
    except (InputError, Unusable) as error:
        return [Finding("problem", f"{label} cannot be used", str(error))]
    except Outage as error:
        return [Finding("unknown", f"{label} could not be looked up", str(error))]
    if live is None:
        return [Finding("unknown", f"{label} is on a server that lists no models", _TRY)]
    if not live:
        return [
            Finding("problem", f"{label} is not listed by its provider", "Correct its name, or replace it.")
        ]
    if client.provider.lists_parameters:
        return [Finding("ok", f"{label} is live, and supports its parameters")]
    unlisted = Finding("unknown", f"{label}: its provider does not list which parameters it supports", _TRY)
    return [Finding("ok", f"{label} is live"), *([unlisted] if model.params else [])]


def _pinning(name: str, model: Model) -> Finding:
    if advice := moving_alias(model):
        return Finding("warning", f"Model `{name}` is not pinned", advice)
    return Finding("ok", f"Model `{name}` is not a known moving alias")


def _spend_cap(project: Project) -> Iterator[Finding]:
    """Warns of models whose cost `max_spend` cannot count. OpenRouter reports each call's cost itself."""
    prices = Prices()
    for name, model in project.config.models.items() if project.config.gate.max_spend else ():
        cost = prices.cost(model.provider, model.model, Usage(1, 1), model.price, model.base_url)
        if cost is None and not PROVIDERS[model.provider].reports_cost:
            text = f"`max_spend` is set, but model `{name}` has no known price, so runs may end undecided"
            yield Finding("warning", text, "Set the model's `price`.")


def _judges(project: Project) -> Iterator[Finding]:
    for suite in project.suites.values():
        judges = {family(c.model) for case in suite.cases for c in case.checks if c.is_judge and c.model}
        if suite.config.prompt and (shared := family(suite.model)) and shared in judges:
            yield Finding(
                "warning",
                f"Suite `{suite.name}` is answered and judged by {shared} models, and judges favour their own kind",
                "Choose a judge from another family.",
            )
    checks = (c for suite in project.suites.values() for case in suite.cases for c in case.checks)
    if {check.compares for check in checks if check.is_judge} == {True}:
        return  # no label is about a pairwise check
    if project.judge and (labels := labels_file(project)):
        yield Finding("ok", f"The judge has labels in {labels}")
    elif project.judge:
        yield Finding(
            "warning",
            "The judge has no labels, so nobody knows whether it agrees with you",
            "Run `evalsieve judge label`, then `evalsieve judge calibrate`.",
        )

"""Microsoft's `.prompty`: YAML front matter, then a Jinja or Mustache template with lines like `user:`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Message
from evalsieve.project.formats.inputs import Input, Inputs
from evalsieve.project.formats.prompty_messages import (
    IMAGE,
    fill_slots,
    mark_roles,
    slot,
    split_version_1,
    split_version_2,
)
from evalsieve.project.formats.prompty_references import IMAGE_ENDINGS
from evalsieve.project.formats.prompty_settings import Settings
from evalsieve.project.messages import check_messages
from evalsieve.project.prompt_file import PromptFile, Rendered, Source
from evalsieve.project.renderer import strings
from evalsieve.project.templating.jinja import LenientTemplates, example_variables

_SLOTTED = ("thread", "image", "file", "audio")
Fill = Callable[[dict[str, Any]], str]


def read(source: Source) -> PromptFile:
    path, settings = source.path, Settings(source)
    engine, strict = settings.engine()
    body = mark_roles(settings.body) if strict and not settings.is_version_1 else settings.body
    fill, used = _template(engine, body, source, settings)
    declared = settings.inputs()
    examples = {name: Input(example=value) for name, value in used.items()}
    for name, each in declared.items():
        examples[name] = (
            replace(each, example=used.get(name)) if each.example is None and not each.type else each
        )
    inputs = Inputs(examples, path, body)
    slots = {name: each.type for name, each in declared.items() if each.type in _SLOTTED}

    def messages(values: dict[str, Any]) -> list[Message]:
        if settings.is_version_1:
            found = split_version_1(fill(values), settings.references.image_url, path)
        else:
            text = fill(values | {name: slot(name) for name in slots})
            found = fill_slots(split_version_2(text, strict, path), slots, values, path)
        if found:
            check_messages(found, path)
        return found

    def render(case: Case) -> Rendered:
        thread = next((name for name, kind in slots.items() if kind == "thread"), None)
        if thread and thread not in case.vars and isinstance(case.input, list):
            return Rendered(
                inputs.render(replace(case, vars=case.vars | {thread: case.input}), messages)[0], True
            )
        return inputs.render(case, messages)

    params, tools, (provider, model), sample = (
        settings.params(),
        settings.tools(),
        settings.model(),
        inputs.sample(),
    )
    return PromptFile(
        [],
        is_chat=True,
        render=render,
        params=params,
        tools=tools,
        model=model,
        provider=provider,
        samples=[sample],
        uses=sorted({*settings.references.files, *_images(source, settings, sample)}),
    )


def _template(engine: str, body: str, source: Source, settings: Settings) -> tuple[Fill, dict[str, Any]]:
    """Returns the function that fills the template, and an example of each variable that it reads."""
    if engine == "mustache":
        from evalsieve.project.templating.mustache import Mustache

        template = Mustache(body, source.path)
        return template.render, dict.fromkeys(template.variables)
    if engine not in ("jinja2", "jinja", "nunjucks"):
        raise InputError(f"{source.path}: its template is `{engine}`. Use `jinja2` or `mustache`.")
    templates = LenientTemplates(source.revision, settings.bases)
    text = "{#" + "\n" * settings.body_line + "#}" + body  # so that an error has the file's line number
    text += "" if settings.is_version_1 else "\n"  # version 2 keeps the last newline, which Jinja drops
    used = example_variables([body, *settings.bases.values()])
    return lambda values: templates.render(text, source.path, values), used


def _images(source: Source, settings: Settings, sample: dict[str, Any]) -> list[str]:
    """Returns the image files that the template or its sample names."""
    names = [name.split(" ")[0] for name in IMAGE.findall(settings.body)] if settings.is_version_1 else []
    found = []
    for name in names and [*names, *strings(sample)]:
        if name.lower().endswith(IMAGE_ENDINGS) and len(name) < 256:
            with suppress(InputError):
                found.append(settings.references.locate(name))
    return list(filter(source.revision.exists, found))

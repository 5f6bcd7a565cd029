"""An agent on the Anthropic SDK."""

import os

import anthropic

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOL = {"name": "look_up", "description": "Look up an order.", "input_schema": SCHEMA}
client = anthropic.Anthropic()


def run(question, vars):
    ask(question, vars["api"], tools=[TOOL])
    return "".join(block.text for block in ask(question, vars["api"]).content if block.type == "text")


def ask(question, api, **options):
    options |= {"model": os.environ["APP_MODEL"], "max_tokens": 32}
    options["messages"] = [{"role": "user", "content": question}]
    if api == "messages":
        return client.messages.create(**options)
    with client.messages.stream(**options) as stream:
        return stream.get_final_message()

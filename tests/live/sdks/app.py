"""Offers a model one tool, through the SDK that the case names. `UPSTREAM` is the test's server."""

import asyncio
import json
import os
import sys

UPSTREAM = os.environ["UPSTREAM"]
GPT, CLAUDE = "gpt-4o-mini", "claude-haiku-4-5"
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
FUNCTION = {"name": "look_up", "description": "Look up an order.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]


def stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise RuntimeError(f"A request to {arguments[0]} missed the test's proxy.")


sys.addaudithook(stay_on_loopback)


def azure(messages):
    from openai import AzureOpenAI

    client = AzureOpenAI(azure_endpoint=UPSTREAM, api_key="azure-key", api_version="2024-10-21")
    client.chat.completions.create(model=GPT, messages=messages, tools=TOOLS)


def late_dotenv(messages):
    import dotenv
    import openai

    dotenv.load_dotenv(".env.local", override=True)
    openai.OpenAI().chat.completions.create(model=GPT, messages=messages, tools=TOOLS)


def anthropic(messages):
    from anthropic import Anthropic

    tools = [{"name": "look_up", "input_schema": SCHEMA}]
    with Anthropic().messages.stream(model=CLAUDE, max_tokens=32, messages=messages, tools=tools) as stream:
        stream.until_done()


def litellm(messages):
    import litellm

    list(litellm.completion(GPT, messages, tools=TOOLS, stream=True))


def litellm_async(messages):
    import litellm

    asyncio.run(litellm.acompletion(f"anthropic/{CLAUDE}", messages, tools=TOOLS, api_base=UPSTREAM))


def langchain_openai(messages):
    from langchain_openai import ChatOpenAI

    list(ChatOpenAI(model=GPT).bind_tools(TOOLS).stream(messages))


def langchain_anthropic(messages):
    from langchain_anthropic import ChatAnthropic

    asyncio.run(ChatAnthropic(model=CLAUDE).bind_tools(TOOLS).ainvoke(messages))


def bedrock(messages):
    import boto3

    client = boto3.client("bedrock-runtime", endpoint_url=UPSTREAM)
    said = [{"role": "user", "content": [{"text": messages[0]["content"]}]}]
    client.converse(modelId="amazon.nova-lite-v1:0", messages=said)["output"]


def bedrock_stream(messages):
    import boto3

    client = boto3.client("bedrock-runtime", endpoint_url=UPSTREAM)
    events = client.converse_stream(modelId="amazon.nova-lite-v1:0", messages=[])["stream"]
    assert "metadata" in list(events)[-1]


def run(question, vars):
    globals()[vars["sdk"]]([{"role": "user", "content": question}])
    return "done"


if __name__ == "__main__":
    case = json.load(sys.stdin)
    print(run(case["input"], case["vars"]))

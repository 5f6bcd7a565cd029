"""An agent on the OpenAI SDK, with its clients made at import."""

import os

import openai

MODEL = os.environ["APP_MODEL"]
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOL = {"name": "look_up", "description": "Look up an order.", "parameters": SCHEMA}
client, async_client = openai.OpenAI(), openai.AsyncOpenAI()


async def run(question, vars):
    messages = [{"role": "user", "content": question}]
    ask = {"chat": chat, "chat-stream": chat_stream, "responses": respond, "responses-stream": respond_stream}
    await ask[vars["api"]](messages, [TOOL])
    return await ask[vars["api"]](messages, [])


def _chat_options(messages, tools):
    offered = {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}
    return {"model": MODEL, "messages": messages, "max_tokens": 32} | offered


def _response_options(messages, tools):
    offered = [{"type": "function"} | tool for tool in tools]
    return {"model": MODEL, "input": messages, "max_output_tokens": 32, "tools": offered}


async def chat(messages, tools):
    return client.chat.completions.create(**_chat_options(messages, tools)).choices[0].message.content


async def chat_stream(messages, tools):
    stream = await async_client.chat.completions.create(
        **_chat_options(messages, tools), stream=True, stream_options={"include_usage": True}
    )
    return "".join([choice.delta.content or "" async for chunk in stream for choice in chunk.choices])


async def respond(messages, tools):
    return (await async_client.responses.create(**_response_options(messages, tools))).output_text


async def respond_stream(messages, tools):
    with client.responses.stream(**_response_options(messages, tools)) as stream:
        return stream.get_final_response().output_text

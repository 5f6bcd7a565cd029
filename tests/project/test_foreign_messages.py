"""Other tools' chat messages become ours."""

import json

import pytest

from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.messages import check_messages

ASK, ARGS, RESULT, REPLY = "Where is order 7?", {"order": 7}, '{"status":"sent"}', "It was sent."
TEXT = '{"order":7}'
CALL = {"id": "call_1", "type": "function", "function": {"name": "track", "arguments": TEXT}}
OURS = [
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": RESULT},
    {"role": "assistant", "content": REPLY},
]
LANGCHAIN = [
    {"type": "human", "content": ASK},
    {"type": "ai", "content": "", "tool_calls": [{"name": "track", "args": ARGS, "id": "call_1"}]},
    {"type": "tool", "content": RESULT, "tool_call_id": "call_1"},
    {"type": "ai", "content": REPLY, "tool_calls": []},
]
CLASSES = {"human": "HumanMessage", "ai": "AIMessageChunk", "tool": "ToolMessage"}


def turns(key, roles, *parts):
    return [{"role": role, key: part} for role, part in zip(roles.split(), parts, strict=True)]


SHAPES = {
    "chat": OURS,
    "chat as text": json.dumps(OURS),
    "legacy functions": [
        OURS[0],
        {"role": "assistant", "content": None, "function_call": CALL["function"]},
        {"role": "function", "name": "track", "content": RESULT},
        OURS[3],
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": ASK}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "track", "arguments": TEXT},
        {"type": "function_call_output", "call_id": "call_1", "output": RESULT},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
    ],
    "anthropic": turns(
        "content",
        "user assistant user assistant",
        ASK,
        [
            {"type": "thinking", "thinking": "Hm"},
            {"type": "tool_use", "id": "call_1", "name": "track", "input": ARGS},
        ],
        [{"type": "tool_result", "tool_use_id": "call_1", "content": [{"type": "text", "text": RESULT}]}],
        [{"type": "text", "text": REPLY}],
    ),
    "gemini": turns(
        "parts",
        "user model user model",
        [{"text": ASK}],
        [{"text": "Hm", "thought": True}, {"functionCall": {"name": "track", "args": ARGS}}],
        [{"function_response": {"name": "track", "response": {"status": "sent"}}, "text": None}],
        [{"text": REPLY}],
    ),
    "bedrock": turns(
        "content",
        "user assistant user assistant",
        [{"text": ASK}],
        [{"toolUse": {"toolUseId": "call_1", "name": "track", "input": ARGS}}],
        [{"toolResult": {"toolUseId": "call_1", "content": [{"json": {"status": "sent"}}]}}],
        [{"text": REPLY}],
    ),
    "ai sdk": turns(
        "content",
        "user assistant tool assistant",
        [{"type": "text", "text": ASK}],
        [{"type": "tool-call", "toolCallId": "call_1", "toolName": "track", "input": ARGS}],
        [
            {
                "type": "tool-result",
                "toolCallId": "call_1",
                "output": {"type": "json", "value": {"status": "sent"}},
            }
        ],
        REPLY,
    ),
    "opentelemetry": turns(
        "parts",
        "user assistant tool assistant",
        [{"type": "text", "content": ASK}],
        [{"type": "tool_call", "id": "call_1", "name": "track", "arguments": ARGS}],
        [{"type": "tool_call_response", "id": "call_1", "response": {"status": "sent"}}],
        [{"type": "reasoning", "content": "Hm"}, {"type": "text", "content": REPLY}],
    ),
    "langchain": LANGCHAIN,
    "langchain stored": [{"type": m["type"], "data": m} for m in LANGCHAIN],
    "langchain serialised": [
        [
            {"lc": 1, "type": "constructor", "id": ["langchain", CLASSES[m["type"]]], "kwargs": m}
            for m in LANGCHAIN
        ]
    ],
    "ragas": [
        LANGCHAIN[0],
        {"type": "ai", "content": "", "tool_calls": [{"name": "track", "args": ARGS}]},
        {"type": "tool", "content": RESULT},
        LANGCHAIN[3],
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_conversation(shape):
    assert to_messages(SHAPES[shape]) == OURS
    check_messages(OURS, shape)


@pytest.mark.parametrize(
    "value",
    [
        "Hi",
        "[1]",
        None,
        [],
        ["a", "b"],
        {"question": "Hi"},
        {"role": "admin", "content": "Hi"},
        {"type": "user"},
    ],
)
def test_what_is_no_conversation_is_not_taken_for_one(value):
    assert to_messages(value) is None


def test_results_without_ids_find_their_calls_by_name():
    calls = [{"functionCall": {"name": name}} for name in "ab"]
    results = [{"functionResponse": {"name": name, "response": name}} for name in "ba"]
    _, *answers = to_messages(turns("parts", "model user", calls, results))
    assert [(m["tool_call_id"], m["content"]) for m in answers] == [("call_2", "b"), ("call_1", "a")]


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"inlineData": {"mimeType": "image/png", "data": "AAAA"}},
        {"type": "blob", "mime_type": "image/png", "modality": "image", "content": "AAAA"},
    ],
)
def test_an_image_is_kept(image):
    assert to_messages([["human", [ASK, image]]])[0]["content"] == [
        {"type": "text", "text": ASK},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
    ]

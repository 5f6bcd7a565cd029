"""Building and reading Anthropic's Messages."""

from evalsieve.answer import ToolCall, Usage
from evalsieve.providers.config import Model
from evalsieve.providers.formats.anthropic_messages import AnthropicMessages
from tests.support.model_server import Say, anthropic_reply

FORMAT = AnthropicMessages()


def test_a_conversation_and_its_tools_are_translated():
    call = {"id": "1", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": "Be kind."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
    ]
    tools = [{"name": "refund", "parameters": {"type": "object"}}]
    body = FORMAT.build_request(Model("anthropic", "m", params={"max_tokens": 9}), messages, tools, None)
    use = {"type": "tool_use", "id": "1", "name": "refund", "input": {"order": 7}}
    assert body == {
        "model": "m",
        "max_tokens": 9,
        "system": "Be brief.\n\nBe kind.",
        "messages": [
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "done"}]},
        ],
        "tools": [{"name": "refund", "input_schema": {"type": "object"}}],
    }
    assert [FORMAT.is_tool_result(message) for message in body["messages"]] == [False, True]


def test_a_schema_joins_the_configured_output_config():
    model = Model("anthropic", "m", params={"output_config": {"effort": "low"}})
    assert FORMAT.build_request(model, [], [], {"type": "object"})["output_config"] == {
        "format": {"type": "json_schema", "schema": {"type": "object"}},
        "effort": "low",
    }
    assert model.params == {"output_config": {"effort": "low"}}


def test_a_server_side_tool_is_a_call_only_in_a_recording():
    body = anthropic_reply(Say("Found it"), "m")
    body["content"].insert(0, {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {}})
    assert FORMAT.read_reply(body).answer.tool_calls == []
    assert FORMAT.read_recorded_reply(body).answer.tool_calls == [ToolCall("web_search", {})]


def test_a_stream_reads_like_the_whole_reply():
    use = {"type": "tool_use", "id": "toolu_0", "name": "refund", "input": {}}
    events = [
        {
            "type": "message_start",
            "message": {"model": "m", "usage": {"input_tokens": 10, "output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "One "}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "moment"}},
        {"type": "content_block_start", "index": 1, "content_block": use},
        {"type": "content_block_delta", "index": 1, "delta": {"partial_json": '{"order": 7}'}},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}},
    ]
    assert not FORMAT.join_stream(events[:-1]).complete
    body, complete = FORMAT.join_stream(events)
    whole = anthropic_reply(Say("One moment", [("refund", {"order": 7})]), "m")
    assert complete and FORMAT.read_recorded_reply(body).answer == FORMAT.read_reply(whole).answer


def test_input_tokens_include_the_cache():
    usage = {
        "input_tokens": 1,
        "output_tokens": 2,
        "cache_read_input_tokens": 10,
        "cache_creation_input_tokens": 100,
    }
    assert FORMAT.read_usage(usage) == Usage(111, 2, cached=10, cache_write=100)
    assert FORMAT.read_usage(None) is None

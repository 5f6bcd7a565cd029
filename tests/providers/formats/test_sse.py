"""Parsing server-sent events."""

from evalsieve.providers.formats.sse import DONE, read_events


def test_comments_and_cut_events_are_skipped():
    text = ': ping\n\nevent: x\r\ndata: {"a":\r\ndata: 1}\r\n\r\ndata: [DONE]\n\ndata: {"cut'
    assert list(read_events(text)) == [{"a": 1}, DONE]

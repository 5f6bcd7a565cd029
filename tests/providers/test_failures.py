"""Classifying a failed response."""

import time
from email.utils import formatdate

import pytest

from evalsieve.providers.failures import classify, retry_after

NO_SCHEMA = {"error": {"message": "response_format is not available"}}


def test_a_schema_is_blamed_only_if_one_was_sent_and_the_error_is_about_it():
    assert classify(400, {}, NO_SCHEMA, has_schema=True).kind == "schema_refused"
    assert classify(400, {}, NO_SCHEMA).kind == "bad_request"
    assert classify(503, {}, NO_SCHEMA, has_schema=True).kind == "temporary"
    assert classify(400, {}, {"error": "Prompt too long"}, has_schema=True).kind == "bad_request"


def test_the_server_may_say_whether_to_retry():
    assert classify(400, {"x-should-retry": "true"}, "No").kind == "temporary"
    assert classify(401, {"x-should-retry": "true"}, "No").kind == "account"
    assert classify(503, {"x-should-retry": "false"}, "No").final
    assert not classify(503, {}, "No").final


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "2", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "-1"}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    assert 50 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60

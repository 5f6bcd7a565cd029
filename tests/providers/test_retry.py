"""The retry policy, with scripted attempts and no real waiting."""

import asyncio
import subprocess
import sys

import pytest

from evalsieve.errors import InputError, Outage
from evalsieve.providers import retry
from evalsieve.providers.failures import Failure
from evalsieve.providers.throttle import Throttle

TEMPORARY, RATE_LIMITED = Failure("temporary", "down"), Failure("rate_limited", "slow down")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait between attempts."""
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return slept


def call(*results, **options):
    """Each attempt has the next of `results`, and the last one repeats."""
    queue = iter(results)

    async def send():
        result = next(queue, results[-1])
        if isinstance(result, BaseException):
            raise result
        return result

    def to_error(failure, attempts):
        return Outage(f"{failure.message} after {attempts}")

    return asyncio.run(retry.with_retries(send, to_error, **options))


@pytest.mark.parametrize("value", ["ok", False, None])
def test_any_value_but_a_failure_is_a_success(waits, value):
    assert (call(value), waits) == (value, [])
    assert (call(TEMPORARY, value), len(waits)) == (value, 1)


def test_the_backoff_doubles_up_to_a_limit(waits):
    with pytest.raises(Outage, match="down after 7"):
        call(TEMPORARY, retries=6)
    for wait, full in zip(waits, [0.5, 1, 2, 4, 8, 8], strict=True):
        assert 0.75 * full <= wait <= full


def test_the_error_is_about_the_last_failure():
    with pytest.raises(Outage, match="no credit after 2"):
        call(TEMPORARY, Failure("account", "no credit"), "ok")


def test_the_servers_wait_replaces_the_backoff(waits):
    assert call(Failure("temporary", "", 0), Failure("rate_limited", "", 120), "ok") == "ok"
    assert waits == [0, 120]


@pytest.mark.parametrize(
    ("failure", "retries"),
    [
        (TEMPORARY, 0),
        (Failure("temporary", "", final=True), 3),
        (Failure("rate_limited", "", 121), 3),
        (Failure("account", ""), 3),
        (Failure("unusable", ""), 3),
        (Failure("schema_refused", ""), 3),
        (Failure("bad_request", ""), 3),
        (Failure("content_filter", ""), 3),
    ],
)
def test_what_is_not_retried(waits, failure, retries):
    with pytest.raises(Outage, match=r"after 1$"):
        call(failure, "ok", retries=retries)
    assert waits == []


@pytest.mark.parametrize("error", [InputError, asyncio.CancelledError])
@pytest.mark.parametrize("before", [[], [TEMPORARY]])
def test_an_exception_ends_the_call(error, before):
    with pytest.raises(error):
        call(*before, error(), "ok")


def test_a_rate_limit_uses_a_retry_only_once_the_concurrency_is_one():
    throttle = Throttle()
    assert call(RATE_LIMITED, "ok", retries=0, throttle=throttle) == "ok"
    assert 1 < throttle.limit < 2
    with pytest.raises(Outage, match=r"after 1$"):
        call(RATE_LIMITED, "ok", retries=0, throttle=throttle)


def test_attempts_that_use_no_retry_are_bounded_too():
    class AlwaysLowered(Throttle):
        def on_rate_limit(self, started, pause):
            return True

    with pytest.raises(Outage, match=f"after {retry.MAX_ATTEMPTS}"):
        call(RATE_LIMITED, retries=0, throttle=AlwaysLowered())


def test_a_wait_that_is_too_long_does_not_hold_other_calls_back():
    throttle = Throttle()
    with pytest.raises(Outage):
        call(Failure("rate_limited", "", 86400), throttle=throttle)
    assert throttle.limit == float("inf")


def test_a_call_that_succeeds_at_once_does_not_import_tenacity():
    script = (
        "import asyncio, sys; from evalsieve.providers.retry import with_retries\n"
        "asyncio.run(with_retries(lambda: asyncio.sleep(0), None)); assert 'tenacity' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

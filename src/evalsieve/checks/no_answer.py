"""Recognises a reply that holds no answer. Checks that only forbid things would pass it."""

from msgspec.structs import replace

from evalsieve.answer import Answer, as_text, is_blank
from evalsieve.checks.base import CaseData, Check
from evalsieve.providers.reasoning import split_reasoning
from evalsieve.providers.unparsed_calls import has_call_markup


def why_not_graded(case: CaseData, answer: Answer) -> str | None:
    """Returns why the reply fails its case outright: it is no answer, and no check can tell if that is right."""
    if not (reason := why_no_answer(answer)):
        return None
    checks = case.checks
    if any(check.reads_text for check in checks):  # the text matters, so good fields do not make up for it
        checks, answer = [check for check in checks if not check.field], replace(answer, fields=None)
    return None if any(_expects(check, answer) for check in checks) else reason


def why_no_answer(answer: Answer) -> str | None:
    """Returns the reason to show if the reply is no answer, with the check for a case that wants it so."""
    if answer.finish == "refusal":
        return "no answer: the provider flagged a refusal. If that is right, add `refusal: true`"
    text = split_reasoning(answer.text)[0]
    if has_call_markup(text):
        return "no answer: a tool call was left in the text. Check the server's tool parser"
    if not is_blank(text):
        return None
    if answer.tool_calls:
        return "no answer: there are only tool calls. If that is right, add `tool_called`"
    if not is_blank(answer.text):
        return "no answer: there is only reasoning"
    return 'no answer: the text is empty. If that is right, add `equals: ""`'


def _expects(check: Check, reply: Answer) -> bool:
    """A transform may make text of tool calls or fields."""
    if check.transform and (reply.tool_calls or reply.fields):
        reply = replace(reply, text=as_text([reply.text, reply.tool_calls, reply.fields]))
    return check.expects(reply)

"""`review: required`: turns a reviewer's confirmation into the second status."""

from collections.abc import Mapping

from evalsieve.errors import InputError
from evalsieve.forges.address import run_id
from evalsieve.forges.event import Event
from evalsieve.forges.forge import Forge, State, Status
from evalsieve.forges.sticky import (
    StickyComment,
    empty_checkbox,
    find_sticky_comments,
    is_ticked,
    review_status_name,
    split_checkbox,
    ticked_checkbox,
    with_checkbox,
)

WAITING = "Waiting for a reviewer to confirm having read the examples"


async def handle_checkbox_edit(forge: Forge, event: Event, author: str | None) -> str:
    """Updates the review status if an edit ticked or cleared the checkbox. Returns a line for the log."""
    assert event.number
    text, box = split_checkbox(event.body)
    old_text, old_box = split_checkbox(event.body_before)
    if not (box and old_box) or is_ticked(box) == is_ticked(old_box):
        return "Nothing to do: the edit did not tick or clear the box."
    stickies = await find_sticky_comments(forge, event.number, author)
    sticky = next((s for s in stickies if s.comment.id == event.comment and s.marker.examples), None)
    if sticky is None or split_checkbox(sticky.comment.body) != (text, box):
        return "Nothing to do: the comment is not evalsieve's, or it has changed since."
    if not is_ticked(box):
        await _set_review(forge, event.number, sticky, None)
        return "The box was cleared, so the review is pending again."
    problem = await _why_invalid(forge, event.number, sticky, event.sender)
    if problem or text != old_text:
        await forge.edit_comment(event.number, sticky.comment.id, with_checkbox(old_text, empty_checkbox()))
        return f"The tick does not count: {problem or 'the same edit changed the examples'}."
    await _set_review(forge, event.number, sticky, event.sender)
    return f"{event.sender} confirmed having read the examples."


async def confirm_by_job(
    forge: Forge, event: Event, project: str, author: str | None, environ: Mapping[str, str]
) -> str:
    """Confirms the review from a manual GitLab job, as editing a note starts none. Returns a line for the log."""
    assert event.number
    reviewer = environ.get("GITLAB_USER_LOGIN", "")
    for sticky in await find_sticky_comments(forge, event.number, author):
        marker = sticky.marker
        if marker.belongs_to(project) and marker.run == run_id(environ) and marker.examples:
            if problem := await _why_invalid(forge, event.number, sticky, reviewer):
                raise InputError(f"This confirmation does not count: {problem}.")
            await _set_review(forge, event.number, sticky, reviewer)
            return f"{reviewer} confirmed having read the examples."
    return "Nothing to do: this pipeline has posted no examples to read."


async def _why_invalid(forge: Forge, number: int, sticky: StickyComment, reviewer: str) -> str | None:
    """Returns why this reviewer's confirmation does not count, or None if it does."""
    pull = await forge.pull_request(number)
    if pull.head != sticky.marker.head:
        return "the examples are from before the latest push"
    if reviewer.lower() == pull.author.lower():
        return f"{reviewer} is the change's author"
    if reviewer.endswith("[bot]") or not await forge.can_write(reviewer):
        return f"{reviewer} is not a person with write access"
    return None


async def _set_review(forge: Forge, number: int, sticky: StickyComment, reviewer: str | None) -> None:
    """Sets the review status and the checkbox: confirmed by `reviewer`, or pending if that is None."""
    state: State = "success" if reviewer else "pending"
    message = f"{reviewer} has read the examples" if reviewer else WAITING
    status = Status(review_status_name(sticky.marker.project), state, message, sticky.comment.url)
    await forge.set_status(sticky.marker.head, status)
    box = ticked_checkbox(reviewer) if reviewer else empty_checkbox()
    await forge.edit_comment(
        number, sticky.comment.id, with_checkbox(split_checkbox(sticky.comment.body)[0], box)
    )

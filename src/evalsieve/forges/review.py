"""`review: required`: turns a reviewer's confirmation into the second status."""

from collections.abc import Mapping

from evalsieve.errors import InputError
from evalsieve.forges.address import run_id
from evalsieve.forges.event import Event
from evalsieve.forges.forge import Forge, State, Status
from evalsieve.forges.sticky import (
    Sticky,
    empty_box,
    find_stickies,
    is_ticked,
    review_status_name,
    split_box,
    ticked_box,
    with_box,
)

WAITING = "Waiting for a reviewer to confirm having read the examples"


async def follow_checkbox(forge: Forge, event: Event, author: str | None) -> str:
    """Acts on an edit to a comment, and says what it did."""
    assert event.number
    (text, box), (old_text, old_box) = split_box(event.body), split_box(event.body_before)
    if not (box and old_box) or is_ticked(box) == is_ticked(old_box):
        return "Nothing to do: the edit did not tick or clear the box."
    stickies = await find_stickies(forge, event.number, author)
    sticky = next((s for s in stickies if s.comment.id == event.comment and s.marker.examples), None)
    if sticky is None or split_box(sticky.comment.body) != (text, box):
        return "Nothing to do: the comment is not evalsieve's, or it has changed since."
    if not is_ticked(box):
        await _record(forge, event.number, sticky, None)
        return "The box was cleared, so the review is pending again."
    refusal = await _refusal(forge, event.number, sticky, event.sender)
    if refusal or text != old_text:
        await forge.edit_comment(event.number, sticky.comment.id, with_box(old_text, empty_box()))
        return f"The tick does not count: {refusal or 'the same edit changed the examples'}."
    await _record(forge, event.number, sticky, event.sender)
    return f"{event.sender} confirmed having read the examples."


async def confirm_by_job(
    forge: Forge, event: Event, project: str, author: str | None, environ: Mapping[str, str]
) -> str:
    """On GitLab, editing a note starts no pipeline, so the reviewer starts a manual job instead."""
    assert event.number
    reader = environ.get("GITLAB_USER_LOGIN", "")
    for sticky in await find_stickies(forge, event.number, author):
        if sticky.marker.is_of(project) and sticky.marker.run == run_id(environ) and sticky.marker.examples:
            if refusal := await _refusal(forge, event.number, sticky, reader):
                raise InputError(f"This confirmation does not count: {refusal}.")
            await _record(forge, event.number, sticky, reader)
            return f"{reader} confirmed having read the examples."
    return "Nothing to do: this pipeline has posted no examples to read."


async def _refusal(forge: Forge, number: int, sticky: Sticky, reader: str) -> str | None:
    pull = await forge.pull(number)
    if pull.head != sticky.marker.head:
        return "the examples are from before the latest push"
    if reader.lower() == pull.author.lower():
        return f"{reader} is the change's author"
    if reader.endswith("[bot]") or not await forge.can_write(reader):
        return f"{reader} is not a person with write access"
    return None


async def _record(forge: Forge, number: int, sticky: Sticky, reader: str | None) -> None:
    state: State = "success" if reader else "pending"
    said = f"{reader} has read the examples" if reader else WAITING
    status = Status(review_status_name(sticky.marker.project), state, said, sticky.comment.url)
    await forge.set_status(sticky.marker.head, status)
    box = ticked_box(reader) if reader else empty_box()
    await forge.edit_comment(number, sticky.comment.id, with_box(split_box(sticky.comment.body)[0], box))

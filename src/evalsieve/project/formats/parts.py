"""The parts of a message that has media in it."""

from typing import Any

from evalsieve.errors import InputError

Part = dict[str, Any]


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def media_part(url: str, media_type: str, path: str) -> Part:
    """Returns an image or a PDF. `media_type` may be empty."""
    kind = media_type or (url[5:].partition(";")[0] if url.startswith("data:") else "image/")
    if kind.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    if kind == "application/pdf" and url.startswith("data:"):
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}
    raise InputError(
        f"{path}: evalsieve sends images, and PDFs as `data:` URLs, but this is {kind:.60}. "
        "Gate the code that loads the prompt with a `python`, `javascript` or `command` target."
    )


def content_of(parts: list[Part]) -> str | list[Part]:
    """Returns a message's content, which is plain text if that is all there is."""
    return parts[0]["text"] if len(parts) == 1 and parts[0].get("type") == "text" else parts

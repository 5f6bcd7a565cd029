"""The instructions in a prompt's text: each sentence, table row, code block and worked example.

Headings, labels, template tags and the places for a case's data are not instructions, and always stay.
"""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

FIRST_EXPRESSION = 0xF0000  # from this code point on, one character stands for an expression in a string
_TAG, _VALUE, _GONE = "\x01", "\x02", "\x03"  # what hides a tag, a placeholder and removed text

_TEMPLATE_TAG = re.compile(
    r"\{%.*?%\}|\{#.*?#\}|\{\{~?\s*(?:[#/^>!]|(?:else|history)\s*~?\}\}|(?:else|role|media|section) ).*?\}?\}",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(
    r"\{\{.*?\}\}+|\$?\{[\w.\[\]]*(?:![rsa]|:[^\s{}]*)?\}|%(?:\(\w+\))?[sd]\b|[\U000f0000-\U000ffffd]"
)
_NEEDED_PLACEHOLDER = re.compile(r"\W*(?:input|question|query|\d+)\W*|\{\}|%[sd]")
_LINE_OPENING_TAG = re.compile(r"^[ \t]*<([A-Za-z][\w.:-]*)(?: [^<>\n]*)?>", re.MULTILINE)
_ASKS, _REPLIES = "user|human|customer|q|question|input", "assistant|ai|agent|bot|a|answer|output|response"
_BLOCK = re.compile(
    r"^[ \t]*(?P<fence>```+|~~~+)(?s:.*?)^[ \t]*(?P=fence)"
    r"|<(?P<tag>(?:\w+_)?example(?:_?\d+)?)(?: [^<>\n]*)?>(?s:.*?)</(?P=tag)>"
    rf"|^[ \t]*(?:{_ASKS}):.*\n(?:(?![ \t]*(?:{_ASKS}):).*\S.*\n){{0,20}}?\n?[ \t]*(?:{_REPLIES}):\s*.*"
    rf"(?:\n(?![ \t]*(?:{_ASKS}|system):|[ \t]*[#<{_TAG}]).*\S.*)*",
    re.MULTILINE | re.IGNORECASE,
)
_MARKER = re.compile(rf"[\s{_TAG}]*(?:>\s*)*(?P<item>(?:[-*+•–]|\(?(?:\d+(?:\.\d+)*|[a-z])[.)]|#+)\s+)?")
_HEADING = re.compile(r"\s*(?:#+\s.*(?<![.!])|\*\*[^*]*(?<![.!])\*\*:?|#?\s*\w+\[.*\]:)\s*")
_RULE = re.compile(r"[\s|:]*(?:[-=]{3,}[\s|:]*)+")
_ENDS = re.compile(rf"[.!?。！？:][\"'”’)\]*_\s{_TAG}]*$")
_SENTENCE_END = re.compile(rf"[.!?]+[\"'”’)\]*_]*(?=[\s{_TAG}])|[。！？]+")
_ABBREVIATION = re.compile(r"\b(?:\w\.\w|etc|vs|cf|approx|incl|Mrs?|Ms|Dr|St|Inc|Ltd|No(?=\. \d))\.")
_WRAPPED = 60  # a line this long may have been broken by an editor
_LABEL_WORDS = 3


def instructions_in(text: str, start: int = 0) -> list[Span]:
    """Returns where each instruction starts and ends, in order. The text before `start` has none."""
    masked = "\n" * start + _masked(text)[start:]
    blocks = [m.span() for m in _BLOCK.finditer(masked) if m["fence"] or m["tag"] or _VALUE not in m[0]]
    for first, last in blocks:
        masked = masked[:first] + "\n" * (last - first) + masked[last:]
    masked = _without_xml_tags(masked)
    sentences = [span for paragraph in _paragraphs(masked) for span in _sentences(masked, *paragraph)]
    whole = _masked(text)
    spans = (_trimmed(whole, *span) for span in blocks), (_trimmed(masked, *span) for span in sentences)
    return sorted(span for each in spans for span in each if _says_something(whole[slice(*span)]))


def without(text: str, spans: Iterable[Span]) -> str:
    """Removes those instructions, and each line that is left with no more than its bullet."""
    chars = list(text)
    for start, end in spans:
        kept = {start + at for span in _fixed_parts(text[start:end]) for at in range(*span)}
        for at in range(start, end):
            if at not in kept and text[at] != "\n":
                chars[at] = _GONE
    lines = []
    for line in "".join(chars).splitlines(keepends=True):
        rest = re.sub(rf"[ \t]*{_GONE}+(?=\s*$)|{_GONE}+[ \t]*", "", line)
        lines += [] if rest != line and _MARKER.fullmatch(rest.rstrip() + " ") else [rest]
    return "".join(lines)


def _masked(text: str) -> str:
    """Hides tags and placeholders, and keeps every position."""
    for pattern, mask in ((_TEMPLATE_TAG, _TAG), (_PLACEHOLDER, _VALUE)):
        text = _hidden(pattern, mask, text)
    return text


def _hidden(pattern: re.Pattern[str], mask: str, text: str) -> str:
    return pattern.sub(lambda found: mask * len(found[0]), text)


def _without_xml_tags(text: str) -> str:
    """Hides the tags that divide a prompt into sections, but not those that a sentence mentions."""
    names = {found[1] for found in _LINE_OPENING_TAG.finditer(text) if f"</{found[1]}>" in text}
    if not names:
        return text
    tag = rf"</?(?:{'|'.join(map(re.escape, names))})(?: [^<>\n]*)?>"
    return _hidden(re.compile(rf"^[ \t]*(?:{tag})+|(?:{tag})+[ \t]*$", re.MULTILINE), _TAG, text)


def _paragraphs(text: str) -> Iterator[Span]:
    """Yields each run of lines through which a sentence may go on, without its bullet."""
    lines, position, current = text.split("\n"), 0, None
    for at, line in enumerate(lines):
        marker, end = _MARKER.match(line), position + len(line)
        assert marker
        is_underlined = any(map(_RULE.fullmatch, lines[at + 1 : at + 2])) and not _ENDS.search(line)
        is_text = re.search(r"\w", line) and not (_HEADING.fullmatch(line) or is_underlined)
        if current and is_text and not marker["item"] and _goes_on(lines, at):
            current = (current[0], end)
        else:
            yield from [current] if current else []
            current = (position + marker.end(), end) if is_text else None
        position = end + 1
    yield from [current] if current else []


def _goes_on(lines: list[str], at: int) -> bool:
    """Whether a line continues the sentence of the one before. Many prompts have a rule a line, with no full stop."""
    before, line = lines[at - 1].rstrip(), lines[at]
    if _ENDS.search(before) or before.endswith(("|", _TAG)) or line.lstrip().startswith(("|", _TAG)):
        return False
    if before.endswith(",") or len(line) - len(line.lstrip()) > len(before) - len(before.lstrip()):
        return True
    is_lower, is_long = line.lstrip()[:1].islower(), len(before) >= _WRAPPED
    has_full_stop = bool(re.search(r"[.!?](?:\s|$)", line))
    return is_lower + is_long + has_full_stop >= 2


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    if not text.startswith("|", start):
        abbreviations = {found.end() for found in _ABBREVIATION.finditer(text, start, end)}
        for found in list(_SENTENCE_END.finditer(text, start, end)):
            if found.end() not in abbreviations:
                yield start, found.end()
                start = found.end()
    yield start, end


def _trimmed(text: str, start: int, end: int) -> Span:
    inner = text[start:end]
    edge = f" \t\r\n{_TAG}"
    return end - len(inner.lstrip(edge)), start + len(inner.rstrip(edge))


def _says_something(masked: str) -> bool:
    words = len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W_]+", masked))
    if masked.endswith(":"):
        return words > _LABEL_WORDS
    return words >= (_LABEL_WORDS if _VALUE in masked else 1)


def _fixed_parts(instruction: str) -> Iterator[Span]:
    """Yields its template tags, and the placeholders that carry the question or follow a colon."""
    yield from (found.span() for found in _TEMPLATE_TAG.finditer(instruction))
    for found in _PLACEHOLDER.finditer(_hidden(_TEMPLATE_TAG, _TAG, instruction)):
        is_introduced = instruction[: found.start()].rstrip(" \t\n\"'`").endswith(":")
        is_last = not re.search(r"\w", instruction[found.end() :])
        if (is_introduced and is_last) or _NEEDED_PLACEHOLDER.fullmatch(found[0]):
            yield found.span()

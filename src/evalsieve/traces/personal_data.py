"""Finds email addresses, phone numbers and card numbers, and tells them from order numbers, dates and prices."""

import re
from collections.abc import Iterator

_EMAIL = re.compile(r"(?<![\w%+-])\w[\w.%+'-]{0,63}(?:@|%40)(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}")
_ASCII_EMAIL = re.compile(r"[\w][\w.%+'-]*(?:@|%40)[\w.-]+\.[a-z]{2,}", re.ASCII | re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_FILE_NAME = re.compile(r".*@\dx\.\w+|git@.*")  # logo@2x.png, or a repository's address

GAP = r"[ .\u00a0\u202f\u2010-\u2015-]"
START, END = r"(?<![0-9A-Za-z_])(?<![0-9A-Za-z]-)(?<!\d[.,])", r"(?![0-9A-Za-z_]|-[0-9A-Za-z]|[.,:]\d)"
_CARD = re.compile(
    rf"{START}(?=(\d{{13,19}}{END}|\d{{4}}({GAP}{{1,3}})(?:\d{{4}}\2\d{{4}}\2\d{{4}}|\d{{6}}\2\d{{4,5}})(?!\d)))"
)
_ISSUER = re.compile(r"4(\d{12}|\d{15}|\d{18})|(5[1-5]|2[2-7]|35|6[0245])\d{14,17}|3[47]\d{13}|3[068]\d{12}")
_PHONE = re.compile(
    rf"""{START}(?:
        (?:\(?\+|00(?=[1-9]\d{{0,2}}{GAP}))[1-9](?:(?:\)?{GAP}?\(?|\))\d){{7,14}}  # with a country code
      | (?:1{GAP}?)?(?:\(\d{{3}}\){GAP}?|\d{{3}}{GAP})\d{{3}}{GAP}\d{{4}}           # North America
      | (?!\d\d[./-]\d\d[./-]\d{{4}})(?=\(?0[1-9]\d{{0,3}}[ ./)-])\(?0(?:(?:\)?{GAP}?|\ ?/\ ?)\d){{8,11}}  # a leading 0
      | \(\d\d\)\ ?\d{{4,5}}-\d{{4}}                                                # Brazil
      | 1[3-9]\d[ -]\d{{4}}[ -]\d{{4}}                                              # China
    )(?:(?=x\d)|{END})""",
    re.VERBOSE,
)
_ANY_NUMBER = re.compile(rf"{START}\(?\d(?:\)?{GAP}?\d){{6,18}}{END}")
_DATE_OR_AMOUNT = re.compile(
    r"\d{4}[.-]\d\d?[.-]\d\d?( .*)?|\d\d?[.-]\d\d?[.-]\d{4}( .*)?|\+?\d[\d ]*\.\d{1,2}|\+?\d{1,3}(\.\d{3}){2,3}"
    r"|(19|20)\d\d[-–](19|20)\d\d|\+?\d{1,3}\.\d{5,}|\d{1,3}(\.\d{1,3}){3}"
)
# The nearest of these words before a number says what it is.
_LABEL = re.compile(
    r"(?P<phone>phone|t[eé]l[eé]fon|\bt[eé]l\b|mobil|\bcell|\bfax|whatsapp|\bsms\b|msisdn|\bhandy|电话|手机|電話"
    r"|\b(?:call|text|ring|reach|contact) (?:me|us|him|her|them)\b|\bmy number|\bcall\b(?=:? \W?\d))"
    r"|(?P<card>\bcard|\bvisa\b|mastercard|\bamex|\bpan\b|karte|\bcarte|tarjeta)"
    r"|(?P<other>(?:order|invoice|tracking|ticket|\bref(?:erence)?|\bsku|isbn|imei|serial|booking|parcel|\bid"
    r"|bestell\w*|commande)s?(?=(?:\W+(?:number|no|nr|id|code|is|was))*[\s:#.=\"']*0$))"
)
_LABEL_CHARS = 30


def find_personal_data(text: str, field: str = "") -> Iterator[tuple[str, str]]:
    """Yields the kind and the text of each item. `field` is the key that the text is the value of."""
    if "@" in text or "%40" in text:
        for found in _EMAIL.findall(text):
            within = _UNSPACED_SCRIPT.search(found) and _ASCII_EMAIL.search(found)
            if not _FILE_NAME.fullmatch(found):
                yield "email", within[0] if within else found
    for match in _CARD.finditer(text):
        label, number = _label(text, match.start(), field), digits(match[1])
        is_card = _ISSUER.fullmatch(number) and _passes_luhn(number)
        if label == "card" or (is_card and (label != "other" or match[2])):
            yield "card", match[1]
    in_phones: set[int] = set()
    for match in _PHONE.finditer(text):
        is_other = _label(text, match.start(), field) == "other" and match[0][0] not in "+("
        if not is_other and not _DATE_OR_AMOUNT.fullmatch(match[0]):
            in_phones.update(range(*match.span()))
            yield "phone", match[0]
    for match in _ANY_NUMBER.finditer(text):
        is_labelled = _label(text, match.start(), field) == "phone" and len(digits(match[0])) <= 15
        if is_labelled and match.start() not in in_phones and not _DATE_OR_AMOUNT.fullmatch(match[0]):
            yield "phone", match[0]


def digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _label(text: str, at: int, field: str) -> str | None:
    """Returns "phone", "card" or "other" if a word just before the number, or its key, names it."""
    before = text[max(at - _LABEL_CHARS, 0) : at]
    if at == 0:
        before = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", field)
    since_a_number = re.split(r"\d{3}|[!?\n]|\. (?=[A-Z])", before)[-1].lower()
    labels = [match.lastgroup for match in _LABEL.finditer(f"{since_a_number}0")]  # 0 is the number
    return labels[-1] if labels else None


def _passes_luhn(number: str) -> bool:
    values = [int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(number))]
    return sum(value // 10 + value % 10 for value in values) % 10 == 0

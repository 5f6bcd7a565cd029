"""Finds email addresses, phone numbers and card numbers, and tells them from order numbers, dates and prices."""

import re
from collections.abc import Iterator

_EMAIL = re.compile(r"(?<![\w%+-])\w[\w.%+'-]{0,63}(?:@|%40)(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}")
_ASCII_EMAIL = re.compile(r"[\w][\w.%+'-]*(?:@|%40)[\w.-]+\.[a-z]{2,}", re.ASCII | re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_FILE_NAME = re.compile(r".*@\dx\.\w+|git@.*")  # logo@2x.png, or a repository's address

GAP = r"[ .\u00a0\u202f\u2010-\u2015-]"
_PHONE_GAP = rf"(?:{GAP}|\ [/\u2013-]\ |/)"
# A number is no part of a longer one, or of a code. A comma ends it, as in a row of CSV.
START, END = r"(?<![0-9A-Za-z_])(?<![0-9A-Za-z]-)(?<!\d\.)", r"(?![0-9A-Za-z_]|-[0-9A-Za-z]|[.:]\d)"
_DIGIT_GROUPS = re.compile(rf"{START}(?=(\d{{13,19}}{END}|\d{{4,8}}(?:{GAP}{{1,3}}\d{{3,8}}(?!\d)){{1,4}}))")
_ISSUER = re.compile(r"4(\d{12}|\d{15}|\d{18})|(5[1-5]|2[2-7]|35|6[0245])\d{14,17}|3[47]\d{13}|3[068]\d{12}")
_PHONE = re.compile(
    rf"""{START}(?:
        (?:\(?\+|00(?=[1-9]\d{{0,2}}{GAP}))[1-9](?:\)?{_PHONE_GAP}?\(?\d){{7,14}}  # with a country code
      | (?:1{GAP}?)?(?:\(\d{{3}}\){_PHONE_GAP}?|\d{{3}}{_PHONE_GAP})\d{{3}}{_PHONE_GAP}\d{{4}}  # North America
      | (?!\d\d[./-]\d\d[./-]\d{{4}})(?=\(?0[1-9]\d{{0,3}}[ ./)-])
        \(?0(?:(?:\)?{_PHONE_GAP}?|\ /|/\ )\d){{8,11}}  # a leading 0
      | \(\d\d\)\ ?\d{{4,5}}-\d{{4}}                                                # Brazil
      | 8\ ?\(?\d{{3}}\)?[ -]\d{{3}}-\d\d-\d\d                                        # Russia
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
    r"|\b(?:call|text|ring|reach|contact) (?:me|us|him|her|them)\b|\b(?:my|contact) number|wa\.me/"
    r"|\bcall\b(?=:? \W?\d))"
    r"|(?P<card>\bcard|\bvisa\b|mastercard|\bamex|\bpan\b|karte|\bcarte|tarjeta)"
    r"|(?P<other>(?:order|invoice|tracking|ticket|\bref(?:erence)?|\bsku|isbn|imei|serial|booking|parcel|\bid"
    r"|bestell\w*|commande)s?(?=(?:\W+(?:number|no|nr|id|code|is|was))*[\s:#.=\"']*0$))"
)
_LABEL_CHARS = 30
_NEXT_IN_LIST = re.compile(r"\s*(?:[,;/]|,? ?or|,? ?and)\s*")
_CARD_DIGITS = range(13, 20)


def find_personal_data(text: str, field: str = "") -> Iterator[tuple[str, str]]:
    """Yields the kind and the text of each item. `field` is the key that the text is the value of."""
    yield from (("email", each) for each in _emails(text))
    yield from (("card", each) for each in _cards(text, field))
    yield from (("phone", each) for each in _phones(text, field))


def digits(text: str) -> str:
    """Returns a text's digits in ASCII, whatever their script."""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def _emails(text: str) -> Iterator[str]:
    for found in _EMAIL.findall(text) if "@" in text or "%40" in text else ():
        within = _UNSPACED_SCRIPT.search(found) and _ASCII_EMAIL.search(found)
        if not _FILE_NAME.fullmatch(found):
            yield within[0] if within else found


def _cards(text: str, field: str) -> Iterator[str]:
    """A card's last group of digits may be followed by another, such as its security code."""
    for match in _DIGIT_GROUPS.finditer(text):
        starts = (match[1][: group.end()] for group in re.finditer(r"\d+", match[1]))
        if not (candidates := [start for start in starts if len(digits(start)) in _CARD_DIGITS]):
            continue
        label = _label(text, match.start(), field)
        valid = next(filter(_is_card_number, candidates), None)
        if label == "card":
            yield valid or candidates[0]
        elif valid and not (label == "other" and valid.isdecimal()):
            yield valid


def _phones(text: str, field: str) -> Iterator[str]:
    in_phones: set[int] = set()
    for match in _PHONE.finditer(text):
        is_other = _label(text, match.start(), field) == "other" and match[0][0] not in "+("
        if not is_other and not _DATE_OR_AMOUNT.fullmatch(match[0]):
            in_phones.update(range(*match.span()))
            yield match[0]
    labelled_to = 0  # a label holds for a whole list of numbers
    for match in _ANY_NUMBER.finditer(text):
        is_next = labelled_to and _NEXT_IN_LIST.fullmatch(text, labelled_to, match.start())
        if is_next or _label(text, match.start(), field) == "phone":
            labelled_to = match.end()
            is_new = match.start() not in in_phones
            if is_new and len(digits(match[0])) <= 15 and not _DATE_OR_AMOUNT.fullmatch(match[0]):
                yield match[0]


def _label(text: str, at: int, field: str) -> str | None:
    """Returns "phone", "card" or "other" if a word just before the number, or its key, names it."""
    before = text[max(at - _LABEL_CHARS, 0) : at]
    if at == 0:
        before = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", field)
    since_a_number = re.split(r"\d{3}|[!?]|\n(?=\s*\S)|\. (?=[A-Z])", before)[-1].lower()
    labels = [match.lastgroup for match in _LABEL.finditer(f"{since_a_number}0")]  # 0 is the number
    return labels[-1] if labels else None


def _is_card_number(text: str) -> bool:
    """Whether it has an issuer's prefix and length, and passes Luhn's check."""
    if not _ISSUER.fullmatch(number := digits(text)):
        return False
    values = [int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(number))]
    return sum(value // 10 + value % 10 for value in values) % 10 == 0

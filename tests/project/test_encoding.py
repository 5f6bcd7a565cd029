"""Bytes to text, and back."""

import pytest

from evalsieve.errors import InputError
from evalsieve.project.encoding import decode, decode_exactly


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *(
            ("café → 返金", name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        ("Où est le café, s’il vous plaît?", "cp1252"),
        ("Gdzie jest moja przesyłka? Chcę zwrócić towar.", "cp1250"),
        ("Где мой заказ? Я хочу вернуть деньги.", "cp1251"),
        ("Πού είναι η παραγγελία μου;", "cp1253"),
        ("Siparişim nerede? İade etmek istiyorum.", "cp1254"),
        ("Kur yra mano užsakymas? Noriu grąžinti prekę.", "cp1257"),
        ("返金をお願いします", "cp932"),
        ("주문이 어디에 있나요?", "cp949"),
        ("我的订单在哪里？请帮我查一下。", "gb18030"),
        ("我的訂單在哪裡？請幫我查一下。", "big5hkscs"),
    ],
)
def test_a_file_is_read_and_written_back_in_its_own_encoding(words, encoding):
    text = f"id,input\r\n1,{words}\r\n"
    data = text.encode(encoding)
    decoded = decode_exactly(data, "c.csv")
    assert (decoded.text, decoded.text.encode(decoded.encoding)) == (text, data)


@pytest.mark.parametrize("data", [b"", b"plain"])
def test_ascii_is_written_back_as_utf_8(data):
    assert decode_exactly(data, "c.csv").encoding == "utf-8"


def test_line_endings_become_newlines():
    assert decode(b"a\r\nb\rc\n", "p.md") == "a\nb\nc\n"


def test_the_first_accent_may_come_late():
    text = "plain " * 50_000 + "é"
    assert decode(text.encode(), "p.md") == text


def test_a_binary_file_is_refused_by_name():
    with pytest.raises(InputError, match=r"logo\.png is not a text file"):
        decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "logo.png")

"""Secrets and personal data are masked, and other numbers stay."""

import json

import pytest

from evalsieve.traces.masking import Masker
from tests.traces.exports import called, chat, otlp, said

KEY = "sk-proj-" + "9fK2xQ7wLm4Zt8Bv1NcR"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *(
            (f"Write to «{each}».", "email")
            for each in ("a.b+c@mail.shop.co.uk", "josé@bücher.de", "o'neil@x.io")
        ),
        ("https://shop.org/?to=«ana%40shop.org»&x=1", "email"),
        ("邮箱是«ana@shop.org»谢谢", "email"),
        *(
            (f"It is «{each}», thanks", "phone")
            for each in (
                *("+1 415 555 0123", "(415) 555-0123", "415-555-0123", "415.555.0123", "1-800-555-0199"),
                *("+14155550123", "+44 (0)20 7946 0958", "020 7946 0958", "07700 900123", "06 12 34 56 78"),
                *("+49 30 1234567", "030/12345678", "0049 171 1234567", "+91 98765 43210"),
                *("(11) 91234-5678", "138 0013 8000", "090-1234-5678", "+1 (415) 555-0123"),
                *("+49 30 / 1234567", "415/555-0123", "8 (916) 123-45-67"),
            )
        ),
        ("Call me at «4155550123».", "phone"),
        ("phone: «555-0123»", "phone"),
        ("About my order, call «415-555-0123»", "phone"),
        ("Phone:\n«4155550123»", "phone"),
        ("7,«415-555-0123»,12", "phone"),
        ("{'text': 'Hello\\n«415-555-0123»'}", "phone"),
        ("?to=«%2B14155550123»", "phone"),
        ("?to=«%2B49-151-12345678»", "phone"),
        ("?to=«ana%2Bshop%40shop.org»&x=1", "email"),
        ("电话«13800138000»", "phone"),
        *(
            (f"I paid with «{each}» 12/27", "card")
            for each in (
                "4111 1111 1111 1111",
                "5555-5555-5555-4444",
                "4242424242424242",
                "3782 822463 10005",
                "4111 1111-1111 1111",
                "6011 0000 0000 0000 001",
                "4111111111111111".translate({48 + n: 0xFF10 + n for n in range(10)}),
            )
        ),
        ("Order 1234 «4111 1111 1111 1111»", "card"),
        ("7,«4111111111111111»,12,27", "card"),
        ("Doc(text='Paid\\n«4111 1111 1111 1111» 123')", "card"),
        ("My card is «1234 5678 9012 3456»", "card"),
        (f"Use «{KEY}» there", "secret"),
        ("«AKIA" + "IOSFODNN7EXAMPLE»", "secret"),
        ("Authorization: Bearer «abc123def456ghi789»", "secret"),
        ("postgres://app:«s3cr3tPw9»@db/shop", "secret"),
        ("My password is «hunter2!x».", "secret"),
        (f"Doc(text='Key\\n«{KEY}»')", "secret"),
        *(
            (each.format("«Hunter22x»"), "secret")
            for each in (
                *("**Password:** {}", "<password>{}</password>", "login --password {}", "curl -u ana:{} -s"),
                *("The password for the shop is {}.", "Mein Passwort ist {}", "Authorization: Token {}"),
            )
        ),
        ("CVV «123»", "secret"),
        ("我的密码是«OpenSesame»", "secret"),
        ("Doc(text='Key\\n«AKIA" + "IOSFODNNAEXAMPLE»')", "secret"),
        ("«-----BEGIN PRIVATE KEY-----\nMIIEvQ\n-----END PRIVATE KEY-----»", "secret"),
        ("It is «own-value-of-the-job»", "secret"),
    ],
)
def test_what_is_masked(text, kind):
    before, value, after = text.replace("»", "«").split("«")
    mask = Masker({"SHOP_TOKEN": "own-value-of-the-job"}, personal_data=True)
    assert mask(before + value + after) == f"{before}[{kind} 1]{after}"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Order 1234567890",
            "order #415-555-0123",
            "112-1234567-1234567",
            "ORD-2026-000123",
            "1Z999AA10123456784",
        ),
        *(
            "Tracking number: 4111111111111111",
            "9400111899223197428490",
            "ISBN 978-3-16-148410-0",
            "1234567890123456",
        ),
        *("2026-01-04", "04.01.2026 10:30", "01/02/2026 10 am", "2026-01-04T10:30:00+01:00", "1700000000000"),
        *(
            "Call me on 2026-01-04",
            "$1,299.00",
            "1 234 567,89 €",
            "+1 234 567.89",
            "0.123456789",
            "192.168.100.200",
        ),
        *(
            "550e8400-e29b-41d4-a716-446655440000",
            "4111111111111111abcdef0123456789",
            "v1.20.3",
            "logo@2x.png",
        ),
        *(
            "My password is wrong.",
            "The token is expired",
            "npm i react@18.2.0",
            "sk-learn-is-a-fine-library",
        ),
        *(
            "The phone costs 1299.00",
            "My phone order 12345678 is late",
            "09.00-17.30",
            "+37.774929, -122.419416",
        ),
        '{"order_id": 4111111111111111, "key": "SHOP-12", "max_tokens": 100, "reset_password": "Mail sent"}',
    ],
)
def test_what_stays(text):
    assert Masker({}, personal_data=True)(text) == text


@pytest.mark.parametrize(
    ("data", "masked"),
    [
        ({"phone": {"number": 4155550123.0}}, {"phone": {"number": "[phone 1]"}}),
        ({"name": "password", "value": "open sesame"}, {"name": "password", "value": "[secret 1]"}),
        ("Phones: 4155550123, 4155550124 or 4155550125", "Phones: [phone 1], [phone 2] or [phone 3]"),
    ],
)
def test_a_label_reaches_what_it_names(data, masked):
    assert Masker({}, personal_data=True)(data) == masked


@pytest.mark.parametrize("word", ["user", "input", "password"])
def test_a_password_that_is_a_word_leaves_the_shape_of_a_case(word):
    def case(secret):
        return {"input": [{"role": "user", "content": f"Try {secret}"}], "vars": {"password": secret}}

    assert Masker({}, personal_data=True)(case(word)) == case("[secret 1]")


def test_a_value_has_one_mark_throughout_a_case_and_reaches_no_output(imported, repo):
    arguments = {"email": "ANA@shop.org", "to": 4155550123, "password": "opensesame"}
    result = json.dumps({"note": "Hi\nana@shop.org", "bo@shop.org": {"card": 4111111111111111}}).replace(
        "@", "\\u0040"
    )
    messages = [f"Call +1 415 555 0123 {KEY}", *called("find", arguments, "Ok"), said("Done")]
    call = chat(
        *messages,
        "ana@shop.org is me",
        *called("get", {}, result, "c2"),
        trace="ana@shop.org",
        name="bo@shop.org",
    )
    ran = imported(otlp(call, chat("Hi")))
    case = next(case for case in ran.cases if "tool_results" in case)
    assert case["id"].startswith("email-1-is-me-")
    assert case["input"][0]["content"] == "Call [phone 1] [secret 1]"
    masked = json.loads(case["input"][1]["tool_calls"][0]["function"]["arguments"])
    assert masked == {"email": "[email 1]", "to": "[phone 1]", "password": "[secret 2]"}
    assert json.loads(case["tool_results"]["get"]) == {
        "note": "Hi\n[email 1]",
        "[email 2]": {"card": "[card 1]"},
    }
    assert "shop.org" not in json.dumps([ran.cases, ran.counts]) + ran.text
    assert ran.counts["masked"] == {"card": 1, "email": 2, "phone": 1, "secret": 2}
    assert "Names, street addresses" in ran.text


def test_personal_data_can_be_kept_but_secrets_cannot(imported):
    assert imported(otlp(chat(f"ana@shop.org {KEY}")), "--keep-personal-data").inputs == [
        "ana@shop.org [secret 1]"
    ]

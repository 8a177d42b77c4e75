"""Strings to try on every format and pattern: plausible ones, and slips of the pen in each."""

import random

PLAUSIBLE = {
    "moments": [
        *("2024-02-29", "0001-01-01", "9999-12-31", "2024-01-31T10:00", "2024-01-31T10:00Z"),
        *("2024-01-31T10:00:30Z", "2024-01-31t10:00:30z", "2024-01-31 10:00:30", "2024-01-31_10:00"),
        *("2024-01-31T10:00:30.123456789+05:30", "2024-01-31T10:00:30,5-0800", "2024-01-31T10:00+0100"),
        *("2024-01-31T00:00:00", "2024-01-31T00:00:00.000Z", "2024-01-31T00:00+02:00"),
        *("2024-01-31T10:00:30\u221205:00", "2024-01-31T10:00:30+02", "1706659200", "1706659200000"),
        *("10:00", "23:59:59", "10:00:30.5", "10:00Z", "10:00:30+02:00", "10:00-0330", "1706695200.25"),
    ],
    "durations": [
        *("PT58.4S", "PT58,4S", "P1W", "P1W2D", "PT1H30S", "P1Y2D", "P1Y2M3DT4H5M6S", "-P1D", "+PT1M"),
        *("P1.5D", "PT0.5H", "P-1DT-2H", "PT0S", "P0D", "1d", "3 days, 10:00:00", "1 day", "01:30:00"),
        *("-1d,01:02:03.5", "100:00:00", "PT36H"),
    ],
    "addresses": [
        *("https://de.wikipedia.org/wiki/München", "https://例え.jp/パス?q=値#片", "http://localhost:8080"),
        *("https://example.com/a b?x=[1]|{2}^", "https://example.com/100%", " https://example.com "),
        *("HTTP://EXAMPLE.COM\\a", "mailto:ann@example.com", "file:///C:/My Files/a.txt", "urn:isbn:1"),
        *("postgres://u:p@ss@db:5432/app", "wss://[::1]:80/", "ftp://a_b.example.com", "data:,é"),
        *("ann@example.com", "josé@müller.de", "用户@例子.广告", "o'brien+x@mail.example.co.uk"),
        *("Ann Lee <ann@example.com>", '"Lee, Ann" <ann@example.com>', " ann@example.com", "a@b-.com"),
        *("example.com", "example.com.", "ab--cd.example", "xn--mnchen-3ya.de", "localhost", "1.example"),
        *("192.168.0.1", "10.0.0.0/8", "::1", "2001:DB8::8a2e:370:7334", "fe80::1%eth0"),
        *("::ffff:192.0.2.1", "2001:db8::/32", "00:1A:2B:3C:4D:5E", "+4915112345678"),
    ],
    "identifiers": [
        *("123e4567-e89b-42d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000"),
        *("123e4567e89b42d3a456426614174000", "{123e4567-e89b-42d3-a456-426614174000}"),
        *("urn:uuid:123e4567-e89b-72d3-a456-426614174000", "00000000-0000-0000-0000-000000000000"),
        "0190163d-8694-739b-aea5-966c26f8ad91",
        *("cjld2cjxh0000qzrmn831i7rn", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "V1StGXR8_Z5jdHi6B-myT"),
        *("9m4e2mr0ui3e8a215n4g", "0ujtsYcgvSTl8PAuAdqWYSMnLOv", "d41d8cd98f00b204e9800998ecf8427e"),
        *("aGVsbG8=", "aGVsbG8", "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.c2ln", "EUR"),
        *("4242 4242 4242 4242", "DE89370400440532013000", "12.50", "-0.5", "1e3", "{}", "(?P<a>b)\\Z"),
    ],
    "words": [
        *(
            "José",
            "Ünal_9",
            "名前",
            "٣٤",
            "नमस्ते",
            "abc",
            "ABC",
            "aa",
            "a-b.c",
            "a@x",
            "a[",
            "/a_b",
            "2024",
            "12",
        ),
        *(
            "{{a}}",
            "a b",
            "a\u00a0b",
            "我的cat",
            "a cat",
            "écat",
            "😀",
            "👩‍💻",
            "abab",
            "é-x",
            "a&b",
            "]",
            "<b>",
        ),
        *("Passw0rd", "No! 9", "a\nb", "b", "", "x" * 40, "é" * 40),
    ],
}


def with_slips(count):
    """Each plausible string, and `count` copies of it with one character dropped, added or changed."""
    chance = random.Random(1)
    strings = [text for group in PLAUSIBLE.values() for text in group]
    for text in list(strings):
        for _ in range(count):
            at = chance.randrange(len(text) + 1)
            letter = chance.choice(["", "", *"0369aTZé .,:-+_%/@"])
            strings.append(text[:at] + letter + text[at + chance.randrange(2) :])
    return list(dict.fromkeys(strings))

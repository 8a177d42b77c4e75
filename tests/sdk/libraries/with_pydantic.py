"""Pydantic's string types, each with its schema and the strings that it accepts."""

import datetime
import decimal
import ipaddress
import json
import pathlib
import re
import uuid
import warnings
from typing import Annotated

import pydantic

FORMATS = [
    *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta, uuid.UUID, re.Pattern),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Interface),
    *(decimal.Decimal, pathlib.Path, bytes),
]
OWN_FORMATS = """
    AwareDatetime NaiveDatetime PastDate FutureDatetime UUID1 UUID4 UUID7 Base64Str SecretStr
    AnyUrl AnyHttpUrl HttpUrl FileUrl FtpUrl WebsocketUrl PostgresDsn IPvAnyAddress IPvAnyNetwork
    EmailStr NameEmail
"""
# For its own engine, which is Rust's.
RUST_PATTERNS = [
    *(r"^\w+$", r"^\w{2,64}$", r"^\d+$", r"^[^\W\d_]+$", r"^\S+\s\S+$", r"\bcat\b", r"^\pL+$", r"(?i)^abc$"),
    *(r"^\p{Han}+$", r"^[[:alpha:]]+$", r"^[\w&&[^\d]]+$", r"\A\d+\z", r"^(?P<year>\d{4})$", r"^[^]]+$"),
]
PYTHON_PATTERNS = [
    *(r"\A\w+\Z", r"\Aa{,3}\Z", r"\A(?P<x>..)(?P=x)\Z", r"\A(?=.*\d)(?=.*[A-Z])\w{8,}\Z", r"\A{{.*}}\Z"),
    *(r"\A[a-z[]+\Z", r"\A[\w\-\.]+\@x\Z", r"\A\/a\_b\Z", r"\A[]a]\Z", r"\A\<\w\>\Z", r"\A[a&&b]+\Z"),
    *(r"(?x) \A \d{2} (?: \d{2} )? \Z  # a year", r"\A\U0001F600\Z", r"\A(?#a word)\w++\Z"),
]


def types():
    yield from ((kind.__name__, kind) for kind in FORMATS)
    yield from ((name, getattr(pydantic, name)) for name in OWN_FORMATS.split())
    yield "condecimal", pydantic.condecimal(max_digits=5, decimal_places=2)
    with warnings.catch_warnings(category=FutureWarning, action="ignore"):
        patterns = [*RUST_PATTERNS, *map(re.compile, PYTHON_PATTERNS)]
    for pattern in patterns:
        yield (getattr(pattern, "pattern", pattern), Annotated[str, pydantic.Field(pattern=pattern)])


def accepts(model, text):
    try:
        with warnings.catch_warnings(action="ignore"):
            model.model_validate_json(json.dumps({"values": [text]}))
    except ValueError:
        return False
    return True


def verdicts(strings):
    for name, kind in types():
        model = pydantic.create_model("Answer", values=list[kind])
        accepted = [text for text in strings if accepts(model, text)]
        yield {"name": f"pydantic {name}", "schema": model.model_json_schema(), "accepted": accepted}

"""Reads the invoice on standard input, and prints its fields, or why a person must read it."""

import datetime
import os
import sys

from openai import OpenAI, UnprocessableEntityError
from pydantic import BaseModel


class Line(BaseModel):
    description: str
    price: float


class Invoice(BaseModel):
    number: str
    due: datetime.date
    lines: list[Line]
    total: float


if __name__ == "__main__":
    try:
        completion = OpenAI().chat.completions.parse(
            model=os.environ.get("MODEL", "granite"),
            messages=[
                {"role": "system", "content": "Extract this invoice."},
                {"role": "user", "content": sys.stdin.buffer.read().decode("utf-8-sig")},
            ],
            response_format=Invoice,
        )
    except UnprocessableEntityError as error:
        sys.exit(f"A person must read this invoice: {error.response.json()['error']['message']}")
    invoice = completion.choices[0].message.parsed
    if invoice is None:
        sys.exit("The model refused.")
    print(invoice.model_dump_json())

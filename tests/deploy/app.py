"""What an app does with a proxy that has the example contract."""

import json
from typing import Any

import httpx
from fleet.rig import http
from fleet.upstream import request, text_of

TICKET = {"team": "billing", "urgent": True}


def ask(proxy: str, contract: str = "ticket@1", client: httpx.Client = http) -> Any:
    """The model's answer needs the bundled plugin enum-normalize to become `TICKET`."""
    body = request(json.dumps(TICKET | {"team": "BILLING"}))
    reply = client.post(f"{proxy}/contracts/{contract}/v1/chat/completions", json=body)
    return json.loads(text_of(reply.text)) if reply.is_success else reply.status_code


def console_status(admin: str, token: str = "") -> int:
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return http.get(f"{admin}/api/report", headers=headers).status_code

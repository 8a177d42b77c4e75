import json
import os
from functools import cache

import anthropic
import boto3
from botocore.config import Config

from answers import KEY, QUESTION, TOOL, Review
from ingress import certificate, secured

from .app import TAP

# No SDK may look for credentials or settings: not in files, and not at a metadata service.
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_BEARER_TOKEN_BEDROCK": KEY,
}

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
USER = {"role": "user", "content": [{"text": QUESTION}]}
SESSION = boto3.Session("not-an-id", "not-a-secret", region_name="us-east-1")


@cache
def client(url, signature="bearer"):
    config = Config(signature_version=signature, proxies={})
    runtime = SESSION.client(
        "bedrock-runtime", endpoint_url=secured(url), verify=certificate()[0], config=config
    )
    runtime.meta.events.register("before-parse", tap)
    return runtime


def tap(response_dict, **_):
    seen, body = TAP.seen, response_dict["body"]
    headers = {name.lower(): value for name, value in response_dict["headers"].items()}
    seen.note(status=response_dict["status_code"], headers=headers)
    if isinstance(body, bytes):
        return seen.note_wire(body)
    chunks = body.stream
    body.stream = lambda: (seen.note_wire(chunk) or chunk for chunk in chunks())


def request_for(ask):
    request = {"modelId": MODEL, "messages": [USER]}
    if ask.output:
        schema = {"name": ask.output, "schema": json.dumps(anthropic.transform_schema(ask.type))}
        request["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}}
    if ask.tool:
        tool = {"name": TOOL, "inputSchema": {"json": Review.model_json_schema()}}
        choice = {"tool": {"name": TOOL}} if ask.tool == "forced" else {"auto": {}}
        request["toolConfig"] = {"tools": [{"toolSpec": tool}], "toolChoice": choice}
    return request | ask.extra


def read_stream(stream, seen):
    """The blocks, gathered by their index as frameworks gather them."""
    blocks, closed, stopped = {}, set(), False
    for event in stream:
        [(name, fields)] = event.items()
        index, delta = fields.get("contentBlockIndex"), fields.get("delta", {})
        assert index not in closed, "a block that has stopped goes on"
        if name == "contentBlockStart":
            assert index not in blocks, "two blocks have one index"
            blocks[index] = {"toolUse": fields["start"]["toolUse"] | {"input": ""}}
        elif "toolUse" in delta:
            blocks[index]["toolUse"]["input"] += delta["toolUse"]["input"]
        elif "text" in delta:
            blocks.setdefault(index, {"text": ""})["text"] += delta["text"]
            seen.note(text=delta["text"])
        elif "reasoningContent" in delta:
            block = blocks.setdefault(index, {"reasoningContent": {"reasoningText": {}}})
            signed = block["reasoningContent"]["reasoningText"]
            signed |= {key: signed.get(key, "") + more for key, more in delta["reasoningContent"].items()}
            seen.note(reasoning=delta["reasoningContent"].get("text"))
        elif name == "contentBlockStop":
            closed.add(index)
        elif name == "messageStop":
            stopped = True
        elif name == "metadata":
            seen.note(output_tokens=fields["usage"]["outputTokens"])
    assert stopped and closed == blocks.keys()
    for call in (block["toolUse"] for block in blocks.values() if "toolUse" in block):
        call["input"] = json.loads(call["input"])
    return list(blocks.values())


def converse(ask, seen, signature="bearer"):
    runtime = client(ask.url, signature)
    if ask.streamed:
        content = read_stream(runtime.converse_stream(**request_for(ask))["stream"], seen)
    else:
        reply = runtime.converse(**request_for(ask))
        content = reply["output"]["message"]["content"]
        seen.note(output_tokens=reply["usage"]["outputTokens"])
        for block in content:
            reasoning = block.get("reasoningContent", {}).get("reasoningText", {})
            seen.note(text=block.get("text"), reasoning=reasoning.get("text"))
    calls = [block["toolUse"] for block in content if "toolUse" in block]
    results = [
        {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": "saved"}]}} for call in calls
    ]
    turns = [
        {"role": "assistant", "content": content},
        {"role": "user", "content": results or [{"text": "Why?"}]},
    ]
    seen.note(calls=[call["input"] for call in calls], next_turn={"messages": [USER, *turns]})

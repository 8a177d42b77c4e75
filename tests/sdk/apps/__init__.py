"""One small app for each way to use each SDK. Those in Node run in one long-lived process."""

import atexit
import json
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

from . import with_anthropic, with_boto3, with_cohere, with_google, with_httpx, with_ollama, with_openai
from .app import TAP, Ask, Seen


@dataclass(frozen=True)
class App:
    name: str
    dialect: str
    run: Callable[[Ask, Seen], None]
    typed: bool = False
    """Its SDK parses the answer into the app's type."""

    @property
    def unstored(self):
        """The `extra` that keeps the provider from storing the reply."""
        if self.name == "node-ai-responses":
            return {"providerOptions": {"openai": {"store": False}}}
        return {"store": False} if self.dialect in ("responses", "interactions") else {}

    def __call__(self, ask, seen):
        TAP.seen = seen
        try:
            self.run(ask, seen)
        except AssertionError:
            raise
        except Exception as error:
            seen.note(errors=[f"{type(error).__name__}: {error}"])
        return seen

    def __repr__(self):
        return self.name


@cache
def node():
    command = ["node", Path(__file__).with_name("main.js")]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    atexit.register(process.communicate)
    return process


def in_node(name, dialect, typed=False):
    def run(ask, seen):
        print(json.dumps({"app": name, **asdict(ask)}), file=node().stdin, flush=True)
        while (news := json.loads(node().stdout.readline())) is not None:
            seen.note(**news)

    return App(f"node-{name}", dialect, run, typed)


PLAIN = [
    App("chat", "chat", with_openai.chat),
    App("responses", "responses", with_openai.responses),
    App("messages", "anthropic", with_anthropic.messages),
    App("gemini", "gemini", with_google.generate),
    App("interactions", "interactions", with_google.interact),
    App("ollama", "ollama", with_ollama.chat),
    App("ollama-generate", "ollama-generate", with_ollama.generate),
    App("llama", "llama", with_httpx.complete),
    App("converse", "converse", with_boto3.converse),
    App("messages-bedrock", "anthropic", partial(with_anthropic.messages, client=with_anthropic.bedrock)),
    App("cohere", "cohere", with_cohere.chat),
]
"""One app for each dialect."""

ALL = [
    *PLAIN,
    App("chat-helper", "chat", with_openai.chat_helper, typed=True),
    App("chat-azure", "chat", partial(with_openai.chat, client=with_openai.azure)),
    App("responses-helper", "responses", with_openai.responses_helper, typed=True),
    App("messages-helper", "anthropic", with_anthropic.messages_helper, typed=True),
    App("messages-vertex", "anthropic", partial(with_anthropic.messages, client=with_anthropic.vertex)),
    App(
        "messages-bedrock-helper",
        "anthropic",
        partial(with_anthropic.messages_helper, client=with_anthropic.bedrock),
        typed=True,
    ),
    App("gemini-typed", "gemini", partial(with_google.generate, typed=True), typed=True),
    App("gemini-vertex", "gemini", partial(with_google.generate, vertexai=True)),
    in_node("chat", "chat"),
    in_node("chat-helper", "chat", typed=True),
    in_node("responses", "responses"),
    in_node("responses-helper", "responses", typed=True),
    in_node("messages", "anthropic"),
    in_node("messages-helper", "anthropic", typed=True),
    in_node("ai-chat", "chat", typed=True),
    in_node("ai-responses", "responses", typed=True),
    in_node("ai-anthropic", "anthropic", typed=True),
    in_node("ai-google", "gemini", typed=True),
]

# The prompt of /completion is in the model's own template, so shapegate adds no text to it.
INSTRUCTABLE = [app for app in ALL if app.dialect != "llama"]
WITH_TOOLS = [app for app in ALL if app.dialect not in ("ollama-generate", "llama")]
PLAIN_WITH_TOOLS = [app for app in PLAIN if app in WITH_TOOLS]


def named(*names):
    by_name = {app.name: app for app in ALL}
    return [by_name[name] for name in names]

"""The HTTP side: the providers' routes, and the control endpoint.

PUT /control takes a list of turns as the new script, POST /control opens its gate, and GET /control
gives the requests that were heard and the faults that were found.
"""

import json
import re
import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .anthropic import Anthropic
from .bedrock import Converse, Invoke
from .chat import Chat
from .cohere import Cohere
from .gemini import Gemini
from .interactions import Interactions
from .llama import LlamaCompletion
from .ollama import OllamaChat, OllamaGenerate
from .provider import Provider, Refused, encode, need
from .responses import Responses
from .script import Call, Cue, Heard, Json, Turn

PROVIDERS = (
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Interactions,
    OllamaChat,
    OllamaGenerate,
    LlamaCompletion,
    Converse,
    Invoke,
    Cohere,
)
GATE_SECONDS = 10
"""Only a failing test waits this long."""


class Script:
    def __init__(self, turns: list[Turn]) -> None:
        self.turns = turns
        self.providers: list[Provider] = [provider() for provider in PROVIDERS]
        self.gate = threading.Event()
        self.heard: list[Heard] = []
        self.faults: list[str] = []

    def provider(self, path: str) -> Provider | None:
        path = path.partition("?")[0]
        return next((each for each in self.providers if re.search(f"({each.route})$", path)), None)

    def answer(self, provider: Provider, heard: Heard) -> Json:
        try:
            provider.read(heard)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Refused(f"malformed request: {error!r}") from error
        for tool in heard.tools:
            need(re.fullmatch(r"[\w-]{1,64}", tool, re.ASCII), f"invalid tool name {tool!r}")
        self.heard.append(heard)
        need(self.turns, "the script has no more turns")
        turn = self.turns.pop(0)
        need(len(turn.candidates) == heard.candidates, f"the script has no {heard.candidates} candidates")
        if turn.obeys and heard.forces_tool:
            turn = replace(turn, text="", calls=[Call(turn.text)])
        for call in turn.calls:
            need(call.name or heard.tools, "the script calls a tool, but none is declared")
            call.name = call.name or heard.tools[-1]
        return provider.reply(heard, turn)


class Server(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.script = Script([])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the proxy cancels attempts

    def do_GET(self) -> None:
        script = self.server.script
        self._send(200, {"heard": [asdict(heard) for heard in script.heard], "faults": script.faults})

    def do_PUT(self) -> None:
        self.server.script.gate.set()
        self.server.script = Script([Turn.load(turn) for turn in self._body()])
        self._send(200, {})

    def do_POST(self) -> None:
        script, body = self.server.script, self._body()
        if self.path == "/control":
            script.gate.set()
            return self._send(200, {})
        provider = script.provider(self.path)
        if provider is None:
            script.faults.append(f"no such path: {self.path}")
            return self._send(404, {})
        heard = Heard(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        try:
            reply = script.answer(provider, heard)
        except Refused as refusal:
            script.faults.append(f"{refusal}, in {encode(body)}")
            return self._send(400, provider.error(str(refusal)))
        if heard.streamed:
            return self._stream(script, provider, provider.stream(heard, reply))
        return self._send(200, reply)

    def _body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")

    def _send(self, status: int, body: Json) -> None:
        data = encode(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, script: Script, provider: Provider, events: Iterator[Json | Cue | str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", provider.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            if event is Cue.DROP:
                self.close_connection = True
                return
            if event is Cue.CLOSE:
                break
            if event is not Cue.GATE:
                self._chunk(event if isinstance(event, str) else provider.frame(event))
            elif not script.gate.wait(GATE_SECONDS):
                script.faults.append("the gate was never opened")
        self._chunk("")

    def _chunk(self, piece: str | bytes) -> None:
        data = piece.encode() if isinstance(piece, str) else piece
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, format: str, *args: object) -> None:
        """The control endpoint is the record."""

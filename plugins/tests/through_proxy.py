"""Plays each example's cases as a model's answers, through the real proxy.

usage: through_proxy.py SHAPEGATE CONFIG [OPTION...]
"""

import json
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Parrot(BaseHTTPRequestHandler):
    """An upstream whose model says what the request's `say` holds."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": request["say"]}
        body = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def play(address, contract, case):
    request = {
        "model": "m",
        "messages": [{"role": "user", "content": "Go"}],
        "say": json.dumps(case["answer"]),
    }
    connection = HTTPConnection(address, timeout=60)
    connection.request("POST", f"/contracts/{contract}/v1/chat/completions", json.dumps(request))
    reply = json.load(response := connection.getresponse())
    outcome = response.headers["x-shapegate-outcome"]

    findings = case.get("findings", [])
    expected = "valid" if not findings else "repaired" if "value" in findings[0] else "rejected"
    assert outcome == expected, (case, reply)
    if findings:
        listed = reply["shapegate"]["changes" if outcome == "repaired" else "violations"]
        assert [(it["path"], it["code"]) for it in listed] == [(it["path"], it["code"]) for it in findings], (
            reply
        )
    if outcome != "rejected":
        edits = {finding["path"][1:]: finding["value"] for finding in findings}
        assert json.loads(reply["choices"][0]["message"]["content"]) == case["answer"] | edits, reply
    print(f"{outcome:9}{contract}: {case['name']}")
    return outcome


def main(shapegate, config, *options):
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Parrot)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    command = [
        shapegate,
        "serve",
        "--config",
        config,
        "--upstream",
        f"http://127.0.0.1:{upstream.server_port}",
    ]
    command += ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            address = next(line for line in proxy.stdout if line.startswith("proxy ")).split("://")[1].strip()
            examples = sorted(Path(config).parent.glob("*/cases.json"))
            assert examples
            for path in examples:
                # The config gives each rule its default settings.
                cases = [case for case in json.loads(path.read_text()) if "settings" not in case]
                assert {"valid", "rejected"} <= {play(address, path.parent.name, case) for case in cases}
        finally:
            proxy.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])

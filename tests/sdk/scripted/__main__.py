"""Serves on loopback, and prints its URL when it is ready."""

import argparse

from .server import Server

parser = argparse.ArgumentParser(prog="python -m scripted", description=__doc__)
parser.add_argument("--port", type=int, default=0, help="by default, a free one")
with Server(parser.parse_args().port) as server:
    print(f"upstream http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()

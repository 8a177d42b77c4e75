"""The benchmarks' upstream. The query of a request names the reply: `?valid`."""

import asyncio
import re
import sys
from typing import cast

from traffic import TRAFFIC

HEAD = re.compile(rb"POST \S*\?(\S+) .*?content-length: (\d+)", re.IGNORECASE | re.DOTALL)


class Upstream(asyncio.Protocol):
    def __init__(self) -> None:
        self.missing = 0
        self.reply: tuple[bytes, ...] = ()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        # On loopback a request's head arrives in one piece.
        if self.missing == 0 and (head := HEAD.match(data)):
            self.reply = TRAFFIC[head[1].decode()].reply
            self.missing = data.index(b"\r\n\r\n") + 4 + int(head[2])
        self.missing -= len(data)
        if self.missing == 0:
            for piece in self.reply:
                if not self.transport.is_closing():
                    self.transport.write(piece)


async def serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Upstream, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))

"""The benchmarks' upstream. The query of a request names the reply: `?valid`."""

import asyncio
import re
import sys
from collections.abc import Iterator
from typing import cast

from traffic import TRAFFIC, Traffic

HEAD = re.compile(rb"POST \S*\?(\S+) .*?content-length: (\d+)", re.IGNORECASE | re.DOTALL)
PAUSE_SECONDS = 0.005

# The replies that are written a piece at a time.
paced: dict[asyncio.Transport, Iterator[bytes]] = {}


class Upstream(asyncio.Protocol):
    def __init__(self) -> None:
        self.missing = 0
        self.traffic = Traffic(b"", ())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        # On loopback a request's head arrives in one piece.
        if self.missing == 0 and (head := HEAD.match(data)):
            self.traffic = TRAFFIC[head[1].decode()]
            self.missing = data.index(b"\r\n\r\n") + 4 + int(head[2])
        self.missing -= len(data)
        if self.missing == 0 and self.traffic.is_paced:
            paced[self.transport] = iter(self.traffic.reply)
        elif self.missing == 0:
            for piece in self.traffic.reply:
                if not self.transport.is_closing():
                    self.transport.write(piece)


async def serve(port: int) -> None:
    await asyncio.get_running_loop().create_server(Upstream, "127.0.0.1", port, backlog=4096)
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        for transport, pieces in list(paced.items()):
            if not transport.is_closing() and (piece := next(pieces, None)):
                transport.write(piece)
            else:
                del paced[transport]


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))

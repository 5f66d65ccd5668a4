"""Joins a bridge to the simulator, which listens on the loopback interface alone.

Usage: relay.py DEVICE PORT. A connection from DEVICE goes on to the address that it was made to.
"""

import asyncio
import contextlib
import socket
import sys


async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


async def relay(near: asyncio.StreamReader, to_near: asyncio.StreamWriter) -> None:
    with contextlib.closing(to_near), contextlib.suppress(OSError):
        far, to_far = await asyncio.open_connection(*to_near.get_extra_info("sockname"))
        await asyncio.gather(pump(near, to_far), pump(far, to_near))


async def main(device: str, port: int) -> None:
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
    listener.bind(("0.0.0.0", port))
    server = await asyncio.start_server(relay, sock=listener)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))

"""The server's sockets. One event loop reads all commands, so each game gets them in order of arrival."""

import asyncio
import contextlib
import ipaddress
import socket
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from sparring.bridges.tcp import protocol
from sparring.bridges.tcp.served_game import ServedGame
from sparring.core.errors import InputError

CLIENT_TIMEOUT_SECONDS = 5
MAX_CONNECTIONS = 32
"""The limit for one port. A further connection replaces the oldest."""
TICK_SECONDS = 0.05


def allowed_addresses(names: Sequence[str]) -> set[str]:
    addresses = {"127.0.0.1", "::1"}
    for name in names:
        try:
            addresses |= {str(found[4][0]) for found in socket.getaddrinfo(name, None)}
        except (OSError, UnicodeError):
            raise InputError(f"--allow takes a machine's name or address, and {name!r} is neither.") from None
    return addresses


def is_loopback(address: str) -> bool:
    try:
        return address == "localhost" or ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


class GameServer:
    """Serves one game. A slow game gets its own thread, so that it delays no other."""

    def __init__(self, served: ServedGame, is_slow: bool, allowed: set[str]) -> None:
        self.served, self._allowed = served, allowed
        self._thread = ThreadPoolExecutor(1) if is_slow else None
        self._changed = asyncio.Event()
        self._failure: Exception | None = None
        self._connections: list[dict[StreamWriter, None]] = [{} for _ in served.seats]

    async def run_clock(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if self._failure is not None:
                raise self._failure
            if self.served.is_playing:
                await self._call(self.served.play_due_steps)
                self._wake_waiters()

    async def on_connect(self, seat: int, reader: StreamReader, writer: StreamWriter) -> None:
        connections = self._connections[seat]
        with contextlib.suppress(OSError, ValueError, asyncio.CancelledError):  # a time-out is an OSError
            try:
                if (writer.get_extra_info("peername") or [None])[0] in self._allowed:
                    if len(connections) >= MAX_CONNECTIONS:
                        oldest = next(iter(connections))
                        del connections[oldest]
                        oldest.transport.abort()
                    connections[writer] = None
                    await self._handle_command(seat, reader, writer)
            finally:
                connections.pop(writer, None)
                writer.transport.abort()

    def close(self) -> None:
        if self._thread is not None:
            self._thread.shutdown(cancel_futures=True)

    async def _handle_command(self, seat: int, reader: StreamReader, writer: StreamWriter) -> None:
        received, command = b"", None
        async with asyncio.timeout(CLIENT_TIMEOUT_SECONDS):
            while command is None:
                if not (chunk := await reader.read(2 * protocol.MAX_COMMAND_BYTES)):
                    return
                received += chunk
                command = protocol.parse(received)
        while True:
            changed = self._changed
            try:
                if (reply := await self._call(self.served.handle, command, seat)) is not None:
                    break
            except Exception as error:  # the game's fault, and not the client's
                self._failure = error
                return
            await changed.wait()
        if command.name in ("action", "start"):
            self._wake_waiters()
        writer.write(reply)
        writer.close()
        async with asyncio.timeout(CLIENT_TIMEOUT_SECONDS):
            await writer.wait_closed()

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self._thread is None:
            return method(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._thread, method, *arguments)


async def run_servers(
    servers: Sequence[GameServer], address: str, port: int, ready: Callable[[], None], stop: threading.Event
) -> None:
    """Serves until `stop` is set. Game i has its first seat on port + 2i, and its second on the next."""
    async with contextlib.AsyncExitStack() as stack:
        for index, server in enumerate(servers):
            stack.callback(server.close)
            for seat in range(len(server.served.seats)):
                number = port + 2 * index + seat
                try:
                    listener = await asyncio.start_server(partial(server.on_connect, seat), address, number)
                except OSError as error:
                    raise InputError(
                        f"cannot listen on {address}, port {number}: {error.strerror}. Try another --port."
                    ) from None
                stack.callback(listener.close)
        clocks = [asyncio.create_task(server.run_clock()) for server in servers]
        ready()
        while not stop.is_set():
            for failed in (await asyncio.wait(clocks, timeout=0.1, return_when=asyncio.FIRST_EXCEPTION))[0]:
                failed.result()

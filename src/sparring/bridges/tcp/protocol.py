"""Encodes and parses the protocol. Each connection carries one ASCII command with no terminator."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from sparring.core.arrays import Array

REPLY_SIZE, HEADER_SIZE, MAX_COMMAND_BYTES = 20, 32, 16
MAX_KEYS = 10
_WORDS = (b"set", b"get", b"info", b"start1", b"start2")


class Command(NamedTuple):
    name: Literal["set", "get", "info", "start", "action"]
    seat: int | None = None
    """Counted from 0. If it is None, the port identifies the seat."""
    keys: tuple[int, ...] = ()


def parse(received: bytes) -> Command | None:
    """Returns the command, or None if it is still incomplete. Raises ValueError if it is invalid."""
    text = received.strip()  # a terminal adds a line end
    if len(received) > MAX_COMMAND_BYTES:
        raise ValueError(received)
    if text in _WORDS:
        return Command("start", int(text[-1:]) - 1) if text.startswith(b"start") else Command(text.decode())  # type: ignore[arg-type]
    if text.isdigit() and text[:1] in b"12":
        seat, *keys = map(int, text.decode())
        return Command("action", seat - 1, tuple(keys))
    if any(word.startswith(text) for word in _WORDS):
        return None
    raise ValueError(received)


def digits(keys: Sequence[int]) -> str:
    return "".join(map(str, keys))


def short_reply(text: str) -> bytes:
    return text.ljust(REPLY_SIZE).encode()


def bars_reply(bars: Sequence[Sequence[float]]) -> bytes:
    """Encodes each life bar's left edge, a row near the top that misses rounded corners, and the length."""
    if not bars:
        return short_reply("0;0;0;0")
    (first, top, length, _), second = bars[0], bars[-1][0]
    return short_reply(";".join(str(round(each)) for each in (first, second, top + 1, length)))


def frame_reply(frame: Array) -> bytes:
    height, width, _ = frame.shape
    return f"{width:<8}{height:<8}{frame.size:<16}".encode() + frame.tobytes()


def read_frame(reply: bytes) -> Array:
    """Decodes a frame as [height, width, 3]. Raises ValueError if the reply is not a frame."""
    width, height, size = int(reply[:8]), int(reply[8:16]), int(reply[16:HEADER_SIZE])
    if min(width, height) < 1 or size != len(reply) - HEADER_SIZE:
        raise ValueError("its size is wrong")
    return np.frombuffer(reply, np.uint8, offset=HEADER_SIZE).reshape(height, width, 3)

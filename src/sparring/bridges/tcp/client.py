"""`tcp:HOST:PORT`: a seat at a game server, as a one-seat game. Each copy is one of the server's games."""

import contextlib
import functools
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Seeds, Spec
from sparring.api.spaces import ActionSpace, ObservationSpace
from sparring.bridges.tcp import protocol
from sparring.core.arrays import Array
from sparring.core.errors import GameLostError, InputError, PartnerLeftError
from sparring.core.settings import Settings

MOST_REPLY_BYTES = 2**26
ANSWER_SECONDS = 60
"""Longer than a server keeps a seat waiting for the other."""


class TcpSettings(Settings):
    observation: Literal["state", "pixels"] | None = None
    """By default the state, where the server has one."""
    width: int = Field(96, ge=16, le=2048)
    height: int = Field(64, ge=16, le=2048)
    patience: float = Field(60, gt=0)
    """Seconds to wait for the other seat to ask for a round."""


class Info(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False)

    seat: Literal[1, 2]
    actions: list[Annotated[str, Field(pattern=r"^\d{0,10}$")]] = Field(min_length=1)
    total: float
    ended: bool
    state: list[float] | None = None
    progress: float = 0
    truncated: bool = False
    can_win: bool = False
    won: bool = False
    lost: bool = False
    scaled: bool = False
    lockstep: bool = False
    decision_ms: int = Field(100, ge=1, le=60_000)
    max_steps: int = Field(10_000, ge=1, le=10**9)
    games: int = Field(1, ge=1, le=1024)

    @property
    def reports_wins(self) -> bool:
        """A server that leaves `can_win` out has wins if it sends `won`."""
        return self.can_win if "can_win" in self.model_fields_set else "won" in self.model_fields_set


class Line:
    """To one seat of one game."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port

    def say(self, command: str) -> bytes:
        return say_all([self], [command])[0]

    def send(self, command: str, connections: contextlib.ExitStack) -> socket.socket:
        with self._reaching():
            connection = connections.enter_context(socket.socket(*self._address[:2]))
            connection.settimeout(ANSWER_SECONDS)
            connection.connect(self._address[4])
            connection.sendall(command.encode())
            return connection

    def hear(self, connection: socket.socket) -> bytes:
        """Waiting for the server to close keeps commands in order."""
        reply = bytearray()
        with self._reaching():
            while len(reply) <= MOST_REPLY_BYTES and (chunk := connection.recv(2**16)):
                reply += chunk
        return bytes(reply)

    def info(self, reply: bytes | None = None) -> Info:
        try:
            return Info.model_validate_json(self.say("info") if reply is None else reply)
        except pydantic.ValidationError:
            raise self.fault("gave no valid reply to `info`. Was it told to --allow this machine?") from None

    def frame(self) -> Array:
        try:
            return protocol.read_frame(self.say("get"))
        except ValueError:
            raise self.fault("gave no valid reply to `get`") from None

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError) as error:
            raise self.fault(f"cannot be reached ({getattr(error, 'strerror', None) or error})") from None

    def fault(self, what: str, kind: type[GameLostError] = GameLostError) -> GameLostError:
        return kind(f"the game server at {self._host}:{self._port} {what}{'' if what.endswith('?') else '.'}")

    @functools.cached_property
    def _address(self) -> Any:
        found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        return min(found, key=lambda each: each[0] != socket.AF_INET)


def say_all(lines: Sequence[Line], commands: Sequence[str]) -> list[bytes]:
    """Every command is on its way before any reply is awaited, so that the server never waits for us."""
    with contextlib.ExitStack() as connections:
        sent = [line.send(command, connections) for line, command in zip(lines, commands, strict=True)]
        return [line.hear(connection) for line, connection in zip(lines, sent, strict=True)]


class TcpGame(Game):
    def __init__(self, lines: Sequence[Line], first: Info, settings: TcpSettings) -> None:
        if settings.observation == "state" and first.state is None:
            raise InputError("this server's game has no state. Set observation=pixels.")
        self._size = (
            (settings.width, settings.height) if settings.observation == "pixels" or not first.state else None
        )
        seen = (
            ObservationSpace((*self._size[::-1], 3), "uint8")
            if self._size
            else ObservationSpace((len(first.state or ()),), "float32")
        )
        # The other seat may be a person or a learner, so it should not know what comes next.
        spec = Spec(
            seen,
            ActionSpace.discrete(len(first.actions)),
            first.max_steps,
            scaled=first.scaled,
            can_win=first.reports_wins,
            sticks=True,
        )
        super().__init__(spec, len(lines))
        self._lines, self._first, self._patience, self.max_copies = (
            lines,
            first,
            settings.patience,
            first.games,
        )
        self.progress = np.zeros_like(self.reward)
        self._due, self._totals = 0.0, np.zeros((self.copies, 2))

    def reset(self, seeds: Seeds) -> None:
        """The server has its own seeds."""
        self._start(list(range(self.copies)))

    def step(self, actions: NDArray[np.int64]) -> None:
        self.spec.actions.require_in_range(actions)
        say_all(self._lines, [f"{self._first.seat}{self._first.actions[each]}" for each in actions.flat])
        if not self._first.lockstep:
            self._due = max(self._due, time.monotonic() - 0.01) + self._first.decision_ms / 1000
            time.sleep(max(0, self._due - time.monotonic()))
        before = self._totals.copy()
        for copy, reply in enumerate(say_all(self._lines, ["info"] * self.copies)):
            info = self._look(copy, reply)
            self.reward[copy], self.progress[copy] = self._totals[copy] - before[copy]
            self.won[copy], self.lost[copy] = info.won, info.lost
            self.terminated[copy], self.truncated[copy] = (
                info.ended and not info.truncated,
                info.ended and info.truncated,
            )
        [ended] = (self.terminated | self.truncated).nonzero()
        self.final_observation[ended] = self.observation[ended]
        self._start(ended.tolist())

    def _start(self, copies: list[int]) -> None:
        """It asks for all of them before waiting for any, as the other seat does."""
        began, waiting = time.monotonic(), copies
        while waiting := [
            copy for copy in waiting if self._lines[copy].say(f"start{self._first.seat}").strip() != b"Yes"
        ]:
            if (waited := time.monotonic() - began) > self._patience:
                what = f"has had nobody in its other seat for {self._patience:g} s"
                raise self._lines[waiting[0]].fault(what, PartnerLeftError)
            time.sleep(min(0.05, waited / 4))
        for copy in copies:
            self._look(copy)
        self._totals[copies] = 0

    def _look(self, copy: int, reply: bytes | None = None) -> Info:
        line = self._lines[copy]
        info = line.info(reply)
        self._totals[copy] = info.total, info.progress
        if self._size:
            self.observation[copy, 0] = Image.fromarray(line.frame()).resize(self._size, Image.Resampling.BOX)
        elif len(info.state or ()) == self.observation.shape[2]:
            self.observation[copy, 0] = info.state
        else:
            raise line.fault("has changed the length of its state")
        return info


class TcpFactory(GameFactory):
    settings_type = TcpSettings
    is_single = True

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise InputError(f"a game server is named tcp:HOST:PORT, not tcp:{address}.")
        self.name, self._host, self._port = f"tcp:{address}", host.strip("[]"), int(port)

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        return cls(name.partition(":")[2])

    @classmethod
    def from_stored(cls, name: str, content: str | None, trusted: bool = False) -> GameFactory:
        raise InputError(f"this run's game is at a server. To connect to it, pass --game {name}")

    def matches(self, name: str, content: str | None) -> bool:
        """A server may have changed its address."""
        return name.startswith("tcp:")

    def make(self, settings: TcpSettings, copies: int = 1, training: bool = False) -> TcpGame:
        first = Line(self._host, self._port).info()
        if copies > first.games:
            raise InputError(
                f"{self.name} serves {first.games} game(s), so envs cannot "
                f"be {copies}. Serve more with --games."
            )
        return TcpGame([Line(self._host, self._port + 2 * copy) for copy in range(copies)], first, settings)

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        if agent == "a3c":
            raise InputError("a3c's workers would all take the same seats at the server. Use a2c.")
        games = Line(self._host, self._port).info().games
        return {"envs": games} | ({"horizon": max(32, 1024 // games)} if agent == "ppo" else {})

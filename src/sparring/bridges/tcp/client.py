"""The game `tcp:HOST:PORT`: one seat at a game server. Each copy is one of the server's games."""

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

MAX_REPLY_BYTES = 2**26
REPLY_TIMEOUT_SECONDS = 60
"""This is longer than a server keeps one seat waiting for the other."""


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


class Endpoint:
    """The address of one seat of one game. Each command opens a new connection to it."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port

    def request(self, command: str) -> bytes:
        return request_all([self], [command])[0]

    def send(self, command: str, connections: contextlib.ExitStack) -> socket.socket:
        with self._network_errors():
            connection = connections.enter_context(socket.socket(*self._address[:2]))
            connection.settimeout(REPLY_TIMEOUT_SECONDS)
            connection.connect(self._address[4])
            connection.sendall(command.encode())
            return connection

    def receive(self, connection: socket.socket) -> bytes:
        """Reads the reply until the server closes the connection, which keeps commands in order."""
        reply = bytearray()
        with self._network_errors():
            while len(reply) <= MAX_REPLY_BYTES and (chunk := connection.recv(2**16)):
                reply += chunk
        return bytes(reply)

    def info(self, reply: bytes | None = None) -> Info:
        try:
            return Info.model_validate_json(self.request("info") if reply is None else reply)
        except pydantic.ValidationError:
            raise self.error("gave no valid reply to `info`. Was it told to --allow this machine?") from None

    def frame(self) -> Array:
        try:
            return protocol.read_frame(self.request("get"))
        except ValueError:
            raise self.error("gave no valid reply to `get`") from None

    @contextlib.contextmanager
    def _network_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError) as error:
            raise self.error(f"cannot be reached ({getattr(error, 'strerror', None) or error})") from None

    def error(self, what: str, kind: type[GameLostError] = GameLostError) -> GameLostError:
        full_stop = "" if what.endswith("?") else "."
        return kind(f"the game server at {self._host}:{self._port} {what}{full_stop}")

    @functools.cached_property
    def _address(self) -> Any:
        found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        return min(found, key=lambda each: each[0] != socket.AF_INET)


def request_all(endpoints: Sequence[Endpoint], commands: Sequence[str]) -> list[bytes]:
    """Sends every command before it reads any reply, so that the server never waits for the client."""
    with contextlib.ExitStack() as connections:
        sockets = [each.send(command, connections) for each, command in zip(endpoints, commands, strict=True)]
        return [each.receive(connection) for each, connection in zip(endpoints, sockets, strict=True)]


class TcpGame(Game):
    def __init__(self, endpoints: Sequence[Endpoint], first: Info, settings: TcpSettings) -> None:
        if settings.observation == "state" and first.state is None:
            raise InputError("this server's game has no state. Set observation=pixels.")
        self._size: tuple[int, int] | None = None
        if settings.observation == "pixels" or not first.state:
            self._size = settings.width, settings.height
            observations = ObservationSpace((settings.height, settings.width, 3), "uint8")
        else:
            observations = ObservationSpace((len(first.state),), "float32")
        actions, can_win = ActionSpace.discrete(len(first.actions)), first.reports_wins
        # The other seat may be a person or a learner, so it should not know what comes next.
        spec = Spec(observations, actions, first.max_steps, scaled=first.scaled, can_win=can_win, sticks=True)
        super().__init__(spec, len(endpoints))
        self._endpoints, self._first = endpoints, first
        self._patience, self.max_copies = settings.patience, first.games
        self.progress = np.zeros_like(self.reward)
        self._due_at, self._totals = 0.0, np.zeros((self.copies, 2))

    def reset(self, seeds: Seeds) -> None:
        """Starts a round in every copy. It ignores `seeds`, because the server has its own."""
        self._start(list(range(self.copies)))

    def step(self, actions: NDArray[np.int64]) -> None:
        self.spec.actions.require_in_range(actions)
        commands = [f"{self._first.seat}{self._first.actions[each]}" for each in actions.flat]
        request_all(self._endpoints, commands)
        if not self._first.lockstep:
            self._due_at = max(self._due_at, time.monotonic() - 0.01) + self._first.decision_ms / 1000
            time.sleep(max(0, self._due_at - time.monotonic()))
        before = self._totals.copy()
        for copy, reply in enumerate(request_all(self._endpoints, ["info"] * self.copies)):
            info = self._observe(copy, reply)
            self.reward[copy], self.progress[copy] = self._totals[copy] - before[copy]
            self.won[copy], self.lost[copy] = info.won, info.lost
            self.terminated[copy] = info.ended and not info.truncated
            self.truncated[copy] = info.ended and info.truncated
        [ended] = (self.terminated | self.truncated).nonzero()
        self.final_observation[ended] = self.observation[ended]
        self._start(ended.tolist())

    def _start(self, copies: list[int]) -> None:
        """Asks for a new round in all `copies` before waiting for any, as the other seat's client does."""
        began, command = time.monotonic(), f"start{self._first.seat}"
        waiting = [self._endpoints[copy] for copy in copies]
        while waiting := [endpoint for endpoint in waiting if endpoint.request(command).strip() != b"Yes"]:
            if (waited := time.monotonic() - began) > self._patience:
                what = f"has had nobody in its other seat for {self._patience:g} s"
                raise waiting[0].error(what, PartnerLeftError)
            time.sleep(min(0.05, waited / 4))
        for copy in copies:
            self._observe(copy)
        self._totals[copies] = 0

    def _observe(self, copy: int, reply: bytes | None = None) -> Info:
        endpoint = self._endpoints[copy]
        info = endpoint.info(reply)
        self._totals[copy] = info.total, info.progress
        if self._size:
            frame = Image.fromarray(endpoint.frame())
            self.observation[copy, 0] = frame.resize(self._size, Image.Resampling.BOX)
        elif len(info.state or ()) == self.observation.shape[2]:
            self.observation[copy, 0] = info.state
        else:
            raise endpoint.error("has changed the length of its state")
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
        """Accepts any server, because a server's address may change."""
        return name.startswith("tcp:")

    def make(self, settings: TcpSettings, copies: int = 1, training: bool = False) -> TcpGame:
        first = Endpoint(self._host, self._port).info()
        if copies > first.games:
            served = f"{self.name} serves {first.games} game(s)"
            raise InputError(f"{served}, so envs cannot be {copies}. Serve more with --games.")
        endpoints = [Endpoint(self._host, self._port + 2 * copy) for copy in range(copies)]
        return TcpGame(endpoints, first, settings)

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        if agent == "a3c":
            raise InputError("a3c's workers would all take the same seats at the server. Use a2c.")
        games = Endpoint(self._host, self._port).info().games
        return {"envs": games} | ({"horizon": max(32, 1024 // games)} if agent == "ppo" else {})

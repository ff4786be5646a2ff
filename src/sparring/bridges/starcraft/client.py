"""A BWAPI client. The game plays one frame each time that we hand it the turn."""

import contextlib
import mmap
import socket
import sys
from pathlib import Path

import numpy as np
import psutil

from sparring.bridges.starcraft.memory import (
    CLIENT_VERSION,
    GAME_DATA,
    GAME_ROW,
    MOST_GAMES,
    Command,
    GameData,
    Order,
)
from sparring.core.errors import GameLostError

GAME_TABLE, GAME_MEMORY = "bwapi_shared_memory_game_list", "bwapi_shared_memory_{}"
GAME_SOCKET = "/tmp/bwapi_socket_{}"
CLIENT_IS_DONE, GAME_IS_DONE = 1, 2
_NO_GAME = (
    "no StarCraft with BWAPI is waiting for a client. Start the game and "
    "leave it in its menus. See docs/starcraft.md."
)


def open_memory(name: str, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, f"Local\\{name}")  # where there is none, it makes one of zeros
    with Path("/dev/shm", name).open("r+b") as file:
        return mmap.mmap(file.fileno(), size)


class Signal:
    """The tokens that pass the turn: of four bytes through a pipe on Windows, and of one through a socket."""

    def __init__(self, pid: int) -> None:
        if sys.platform == "win32":
            from multiprocessing.connection import PipeClient

            self._line = PipeClient(rf"\\.\pipe\bwapi_pipe_{pid}")
        else:
            self._line = socket.socket(socket.AF_UNIX)
            self._line.settimeout(1)
            self._line.connect(GAME_SOCKET.format(pid))

    def send(self, token: int) -> None:
        if sys.platform == "win32":
            self._line.send_bytes(token.to_bytes(4, "little"))
        else:
            self._line.sendall(bytes([token]))

    def receive(self, seconds: float) -> int:
        if sys.platform == "win32":
            if not self._line.poll(seconds):
                raise TimeoutError
            return int.from_bytes(self._line.recv_bytes(), "little")
        if seconds != self._line.gettimeout():
            self._line.settimeout(seconds)
        if not (token := self._line.recv(1)):
            raise EOFError
        return token[0]

    def close(self) -> None:
        self._line.close()


class Client:
    def __init__(self, patience: float) -> None:
        self.patience, self.is_connected, self.frames = patience, False, 0
        for pid in _waiting_games():
            # The memory first, since OpenBW takes its name away as it accepts the connection.
            with contextlib.suppress(OSError, ValueError):
                self.data = GameData(open_memory(GAME_MEMORY.format(pid), GAME_DATA.itemsize))
                if (version := self.data.client_version.item()) in (0, CLIENT_VERSION):
                    self._signal = Signal(pid)
                break
        else:
            raise GameLostError(_NO_GAME)
        if version not in (0, CLIENT_VERSION):
            raise GameLostError(
                f"the game's BWAPI has client version {version}, and we speak "
                f"{CLIENT_VERSION}. Install BWAPI 4.4."
            )
        self.is_connected = True
        self._await_turn("did not accept us. It does so only in its menus, before a match")

    def command(self, kind: Command, value: int = 0) -> None:
        self.data.commands[self.data.command_count] = kind, value, 0
        self.data.command_count[()] += 1

    def order(self, kind: Order, unit: int, x: int = 0, y: int = 0) -> None:
        self.data.orders[self.data.order_count] = kind, unit, -1, x, y, 0
        self.data.order_count[()] += 1

    def play_frame(self) -> None:
        with contextlib.suppress(OSError):  # waiting tells that it has quit
            self._signal.send(CLIENT_IS_DONE)
        self._await_turn("has frozen")
        self.frames += 1

    def close(self) -> None:
        """A game that is left in a match would accept no other client."""
        if self.is_connected and self.data.is_in_game:
            self.command(Command.GUI, 1)
            self.command(Command.LEAVE)
            with contextlib.suppress(GameLostError):
                self.play_frame()
        self._hang_up()

    def _await_turn(self, silence: str) -> None:
        try:
            while self._signal.receive(self.patience) != GAME_IS_DONE:
                continue
        except (OSError, EOFError) as error:
            self._hang_up()
            what = (
                f"{silence} (no answer in {self.patience:g} s)"
                if isinstance(error, TimeoutError)
                else "has quit"
            )
            raise GameLostError(f"StarCraft {what}.") from None
        except BaseException:
            self._hang_up()  # we no longer know whose turn it is
            raise

    def _hang_up(self) -> None:
        self.is_connected = False
        self._signal.close()


def _waiting_games() -> list[int]:
    """A game that crashed leaves its row behind."""
    try:
        with open_memory(GAME_TABLE, MOST_GAMES * GAME_ROW.itemsize) as table:
            rows = np.frombuffer(table[:], GAME_ROW)
    except (OSError, ValueError):
        return []
    waiting = rows[(rows["pid"] != 0) & (rows["pid"] < 2**31) & ~rows["is_connected"]]
    return [
        pid for pid in waiting["pid"][np.argsort(waiting["keep_alive"])].tolist() if psutil.pid_exists(pid)
    ]

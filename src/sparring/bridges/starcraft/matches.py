"""Starts matches in the running game, and moves the marine in them."""

import atexit
import time

from sparring.bridges.starcraft.client import Client
from sparring.bridges.starcraft.memory import COMPLETE_MAP_INFORMATION, Command, Event, Order
from sparring.bridges.starcraft.survey import find_marine, survey
from sparring.core.errors import GameLostError, InputError
from sparring.games.marine.field import TILE
from sparring.games.marine.rules import MOVE_TIMEOUT

PATIENCE, MATCH_SECONDS, PAUSE_PATIENCES = 5, 120, 3
_AUTO_RESTART = "Each episode is a new match, so set auto_restart = ON in bwapi.ini. See docs/starcraft.md."
_HIDDEN_FRAME_SKIP = 256


class Matches:
    """The connection to the game. A process keeps one until it exits: OpenBW accepts a client only once."""

    _current: "Matches | None" = None

    @classmethod
    def shared(cls) -> "Matches":
        if cls._current is None or not cls._current.client.is_connected:
            cls._current = cls(Client(PATIENCE))
        return cls._current

    def __init__(self, client: Client) -> None:
        self.client, self.data = client, client.data
        self.speed, self.has_gui = 0, False
        atexit.register(client.close)
        try:
            self._await_match()
            if self.data.is_multiplayer:
                raise InputError(
                    "each episode leaves its match, so StarCraft must be in a single-player one."
                )
            self.maze, self._map_hash = survey(self.data), self.data.map_hash.item()
        except BaseException:
            client.close()
            raise

    def begin(self) -> None:
        if not self._is_fresh:
            self._leave_and_rejoin()
        self.client.command(Command.LOCAL_SPEED, self.speed)
        self.client.command(Command.GUI, self.has_gui)
        self.client.command(Command.FRAME_SKIP, 1 if self.has_gui else _HIDDEN_FRAME_SKIP)

    @property
    def tile(self) -> int:
        """The tile where the marine is, or was last seen."""
        x, y = self._position
        return min(y // TILE, self.maze.height - 1) * self.maze.width + min(x // TILE, self.maze.width - 1)

    def walk_to(self, tile: int) -> None:
        """Moves the marine, and returns once it has stopped or died, or the match has ended."""
        self._is_fresh = False
        if tile == self.tile:
            self._play_frame()
            return
        row, column = divmod(tile, self.maze.width)
        self._execute_order(Order.MOVE, TILE * column + TILE // 2, TILE * row + TILE // 2)
        if self._is_moving():  # it is stuck, or taking a long way round
            self._execute_order(Order.STOP, 0, 0)

    def _leave_and_rejoin(self) -> None:
        """Leaves the match and waits for the next. BWAPI has a restart command, but OpenBW exits on it."""
        if not self.has_ended:
            self.client.command(Command.LEAVE)
        try:
            self.client.play_frame()
            self._await_match()
        except GameLostError as error:
            raise GameLostError(f"{error} {_AUTO_RESTART}") from None
        if self.data.map_hash.item() != self._map_hash:
            raise GameLostError("StarCraft began its next match on another map. Name one map in bwapi.ini.")

    def _execute_order(self, order: Order, x: int, y: int) -> None:
        self.client.order(order, self._marine, x, y)
        latency = self.data.latency.item()
        for frame in range(latency + MOVE_TIMEOUT):
            self._play_frame()
            # Until the latency has passed, it stands as if it had arrived.
            if not self.is_alive or self.has_ended or (frame >= latency and not self._is_moving()):
                return

    def _is_moving(self) -> bool:
        is_busy = self._unit["is_moving"] or not self._unit["is_idle"]
        return self.is_alive and not self.has_ended and bool(is_busy)

    def _play_frame(self) -> None:
        self.client.play_frame()
        if self.data.is_paused:
            deadline = time.monotonic() + PAUSE_PATIENCES * self.client.patience
            while self.data.is_paused:
                if time.monotonic() > deadline:
                    raise GameLostError("StarCraft is paused, and has stayed so.")
                self.client.play_frame()
        _, _, x, y, hit_points, exists, *_ = self._unit.item()
        self.has_ended = not self.data.is_in_game or self.data.has_event(Event.MATCH_END)
        if self.has_ended:
            ending = self.data.events[: self.data.event_count.item()]
            self.has_won = bool(ending["first"][ending["type"] == Event.MATCH_END].any())
        self.is_alive = exists and hit_points > 0
        if self.is_alive and min(x, y) >= 0:
            self._position = x, y

    def _await_match(self) -> None:
        deadline = time.monotonic() + MATCH_SECONDS
        while not (self.data.is_in_game and self.data.has_event(Event.MATCH_START)):
            if time.monotonic() > deadline:
                raise GameLostError(f"no match was started in StarCraft within {MATCH_SECONDS} s.")
            self.client.play_frame()
        # Buried mines show only with this flag, which is granted only now, and from the next frame on.
        self.client.command(Command.ENABLE_FLAG, COMPLETE_MAP_INFORMATION)
        self._marine = find_marine(self.data)
        self._unit, self._is_fresh, self.has_won = self.data.units[self._marine], True, False
        self._play_frame()

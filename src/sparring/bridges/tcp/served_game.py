"""The seats, rounds and clock of one served game, independent of sockets."""

import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pydantic_core

from sparring.api.game import Game, Seeds
from sparring.api.player import Player
from sparring.api.protocols import HasProgress, Servable, TimeLimited
from sparring.bridges.tcp import protocol
from sparring.bridges.tcp.protocol import Command
from sparring.core.arrays import Array
from sparring.core.rng import Stream, derive
from sparring.wrappers.seating import SeatedPlayer

MAX_QUEUED_ACTIONS = 64
_NO_STEP_LIMIT = 10**9


@dataclass
class _Seat:
    actions: deque[int] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED_ACTIONS))
    asked_at: float | None = None
    is_granted: bool = False
    """Whether a round has begun that its client has not yet been told of."""
    reads_info: bool = False
    """Whether its client has asked for `info` in this round. Nothing else tells that time has run out."""
    reward: float = 0
    total: float = 0
    progress: float = 0
    """Summed over the round like `total`, so that a client that polls late misses nothing."""


@dataclass
class Timing:
    tick_ms: int | None
    """None in lockstep."""
    decision_ms: int
    patience: float
    """Seconds for which a lockstep round waits for a silent seat, and a pending `start` is valid."""


class ServedGame:
    def __init__(
        self, game: Game, timing: Timing, seed: Seeds, opponent: Player | None, later_games: int
    ) -> None:
        assert isinstance(game, Servable)
        self._game, self._timing, self._seed, self._later_games = game, timing, seed, later_games
        self._action_of_keys = {tuple(keys): number for number, keys in enumerate(game.key_lists)}
        self._actions = [protocol.digits(keys) for keys in game.key_lists]
        self._step_ms = timing.tick_ms or timing.decision_ms
        steps_per_decision = max(1, timing.decision_ms // self._step_ms)
        self._opponent = opponent and SeatedPlayer(game, opponent, np.array([1]), steps_per_decision)
        self.seats = [_Seat() for _ in range(game.spec.seats - (opponent is not None))]
        self._joint_action = np.zeros((1, game.spec.seats), np.int64)
        self._began = self._stepped_at = 0.0
        self._active_at: float | None = None
        self._time_limited = game if isinstance(game, TimeLimited) else None
        self._progress = game.progress if isinstance(game, HasProgress) else np.zeros_like(game.reward)
        game.restarts = False
        self._start()
        self.is_playing = False

    def handle(self, command: Command, port_seat: int) -> bytes | None:
        """Returns the reply, or None if it must wait for a step. Commands for unserved seats are ignored."""
        number = port_seat if command.seat is None else command.seat
        if number >= len(self.seats):
            return protocol.short_reply("Yes") if command.name == "start" else b""
        seat = self.seats[number]
        if command.name not in ("start", "set"):
            self._note_activity(seat, command)
        self.play_due_steps()
        match command.name:
            case "start":
                return protocol.short_reply("Yes" if self._ask_to_start(seat) else "No")
            case "action":
                if self.is_playing and command.keys in self._action_of_keys:
                    seat.actions.append(self._action_of_keys[command.keys])
                    self.play_due_steps()
                return b""
            case "set":
                return protocol.bars_reply(self._game.broadcast(self._has_ended)[1])
        if self._timing.tick_ms is None and self.is_playing and seat.actions:
            return None
        if command.name == "get":
            return protocol.frame_reply(self._game.broadcast(self._has_ended)[0])
        return pydantic_core.to_json(self._info(number))  # four times as quick as `json` with floats

    def play_due_steps(self) -> None:
        """Plays the steps that are due: by the clock, or in lockstep once every seat has acted."""
        tick_ms, now = self._timing.tick_ms, time.monotonic()
        if tick_ms is None:
            while self.is_playing and all(seat.actions for seat in self.seats):
                self._step()
            is_waiting = self.is_playing and any(seat.actions for seat in self.seats)
            if is_waiting and now - self._stepped_at > self._timing.patience:
                self.is_playing = False
            elif not is_waiting:
                self._stepped_at = now
        elif self._is_clock_running(now):
            # A slow game slows the clock.
            self._began = max(self._began, now - self._steps * tick_ms / 1000 - 1)
            while self.is_playing and self._steps * tick_ms < 1000 * (now - self._began):
                self._step()

    def _is_clock_running(self, now: float) -> bool:
        """A real-time round waits for its first command, and past its time limit for clients gone silent."""
        if self._active_at is None:
            return False
        is_overtime = self._steps >= self._game.spec.max_steps and not self._all_read_info()
        return not is_overtime or now - self._active_at < self._timing.patience

    def _note_activity(self, seat: _Seat, command: Command) -> None:
        now = time.monotonic()
        if self._active_at is None:  # the thesis's clients pause for up to 11 seconds after `Yes`
            self._began = now
        self._active_at = now
        if command.name == "info" and not seat.reads_info:
            seat.reads_info = True
            self._set_time_limit()

    def _all_read_info(self) -> bool:
        return all(seat.reads_info for seat in self.seats)

    def _set_time_limit(self) -> None:
        """Lifts the limit for clients that never read `info`: they would wait for ever at the end."""
        if self._time_limited is not None:
            steps = self._game.spec.max_steps if self._all_read_info() else _NO_STEP_LIMIT
            self._time_limited.limit_steps(steps)

    def _ask_to_start(self, seat: _Seat) -> bool:
        if not seat.is_granted:
            self.is_playing, seat.asked_at = False, time.monotonic()  # whoever asks has left the last round
            oldest_valid = seat.asked_at - self._timing.patience
            if all(each.asked_at and each.asked_at > oldest_valid for each in self.seats):
                self._start()
                for each in self.seats:
                    each.asked_at, each.is_granted = None, True
        is_granted, seat.is_granted = seat.is_granted, False
        return is_granted

    def _start(self) -> None:
        self._seed = derive(self._seed, Stream.GAME)
        self._game.reset(self._seed)
        if self._opponent:
            self._opponent.player.seed(derive(self._seed, Stream.PLAYER))
        for seat in self.seats:
            seat.actions.clear()
            seat.reward = seat.total = seat.progress = 0
            seat.reads_info = False
        self._set_time_limit()
        self._active_at = None
        self._joint_action[:] = self._steps = 0
        self.is_playing, self._has_ended = True, False
        self._began = self._stepped_at = time.monotonic()

    def _step(self) -> None:
        game, deciding = self._game, self._game.deciding[0]
        for number, seat in enumerate(self.seats):
            deciding[number] = bool(seat.actions)
            if seat.actions:
                self._joint_action[0, number], seat.reward = seat.actions.popleft(), 0
        if self._opponent:
            deciding[1] = self._opponent.is_due(self._steps)
            if deciding[1]:
                self._joint_action[0, 1] = self._opponent.act(np.array([self._steps == 0]))[0]
        game.step(self._joint_action)
        for number, seat in enumerate(self.seats):
            seat.reward += game.reward.item(number)
            seat.total += game.reward.item(number)
            seat.progress += self._progress.item(number)
        self._steps, self._stepped_at = self._steps + 1, time.monotonic()
        self._has_ended = bool(game.terminated[0] or game.truncated[0])
        self.is_playing = not self._has_ended

    def _info(self, number: int) -> dict[str, Any]:
        game, seat, has_ended = self._game, self.seats[number], self._has_ended
        obs: Array = (game.final_observation if has_ended else game.observation)[0, number]
        return {
            "seat": number + 1,
            "actions": self._actions,
            "reward": seat.reward,
            "total": seat.total,
            "progress": seat.progress,
            "ended": not self.is_playing,
            "truncated": not self.is_playing and not (has_ended and game.terminated.item()),
            "can_win": game.spec.can_win,
            "won": has_ended and game.won.item(number),
            "lost": has_ended and game.lost.item(number),
            "state": obs.tolist() if obs.ndim == 1 else None,
            "scaled": game.spec.scaled,
            "lockstep": self._timing.tick_ms is None,
            "decision_ms": self._timing.decision_ms,
            "max_steps": math.ceil(game.spec.max_steps * self._step_ms / self._timing.decision_ms),
            "games": 1 + self._later_games,
        }

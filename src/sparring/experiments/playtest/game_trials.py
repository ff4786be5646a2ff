"""Plays trials of any game through the game interface, in a process that can hang or crash without us."""

import contextlib
import ctypes
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Spec
from sparring.api.protocols import ReportsIncidents
from sparring.api.trials import PICTURE_SIDE, Actions, Fault, Trial
from sparring.bridges.python.base import EnvFactory
from sparring.core.arrays import Array
from sparring.core.errors import InputError, describe_error, where_raised
from sparring.core.processes import Worker

MAX_STEPS, MAX_POSITION_NUMBERS = 2000, 8
START_SECONDS, PATIENCE_SECONDS, MIN_WAIT_SECONDS, SLOW_TRIAL = 120, 5, 0.1, 10
"""A trial may have hung once it takes `SLOW_TRIAL` times as long as usual, step for step."""


class GameTrials:
    """A `TrialPlayer`."""

    knows_ending = has_given_ending = True

    def __init__(self, factory: GameFactory, settings: Any) -> None:
        self._serve = partial(_serve, factory, settings)
        self._worker: Worker | None = None
        self._step_seconds = 0.0
        if (spec := self._ask(0, "spec")) is None:
            raise InputError(f"{factory.name} hung or crashed as it started.")
        self.action_space, self.seats, self.max_steps = (
            spec.actions,
            spec.seats,
            min(MAX_STEPS, spec.max_steps),
        )

    def play(self, seed: int, actions: Actions, first: int = 0, is_thorough: bool = False) -> Trial:
        seconds, began = (
            MIN_WAIT_SECONDS + SLOW_TRIAL * self._step_seconds * len(actions),
            time.perf_counter(),
        )
        seconds += PATIENCE_SECONDS * (is_thorough or not self._step_seconds)
        trial: Trial | None = self._ask(
            seconds + PATIENCE_SECONDS, "play", seed, actions, first, is_thorough, seconds
        )
        if trial is None:
            has_hung = time.perf_counter() - began >= seconds + PATIENCE_SECONDS
            fault = (
                ("hang", "the game stopped answering") if has_hung else ("crash", "the game's process died")
            )
            return Trial(seed, actions, is_broken=True, faults=[Fault(*fault, len(actions))])
        if not any(fault.kind == "hang" for fault in trial.faults) and len(trial.actions) > 10:
            spent = (time.perf_counter() - began) / len(trial.actions)
            self._step_seconds = 0.9 * (self._step_seconds or spent) + 0.1 * spent
        return trial

    def sample_actions(self, rng: np.random.Generator, count: int, with_rare: bool = False) -> Actions:
        return list(self.action_space.sample(rng, count, self.seats).tolist())

    def describe(self, action: Sequence[Any]) -> str:
        decoded = (np.round(self.action_space.decode(each), 2).tolist() for each in action)
        return " | ".join(map(str, decoded))

    def frames(self, seed: int, actions: Actions, shown: Sequence[int]) -> list[Array]:
        return self._ask(START_SECONDS, "frames", seed, actions, shown) or []

    def ran_new_code(self) -> bool:
        return False

    def close(self) -> None:
        if self._worker is not None:
            self._worker.stop()
            self._worker = None

    def _ask(self, seconds: float, *request: Any) -> Any:
        """Returns None if the worker has died or does not answer."""
        if self._worker is None:
            self._worker, seconds = Worker(self._serve), seconds + START_SECONDS
        self._worker.send(request)
        if (answer := self._worker.receive() if self._worker.pipe.poll(seconds) else None) is None:
            self.close()
        return answer


def _serve(factory: GameFactory, settings: Any, pipe: Connection) -> None:
    sys.stdout = sys.stderr
    recorder = _Recorder(factory, settings)
    while True:
        method, *arguments = pipe.recv()
        pipe.send(getattr(recorder, method)(*arguments))


class _HangError(Exception):
    pass


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raises within a loop of Python code that outlasts it, so that the traceback names the loop."""
    thread, error = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(_HangError)
    timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, (thread, error))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class _Recorder:
    def __init__(self, factory: GameFactory, settings: Any) -> None:
        self._factory = factory
        with _time_limit(PATIENCE_SECONDS) if isinstance(factory, EnvFactory) else contextlib.nullcontext():
            try:
                self._settings = factory.resolve(settings, for_table=False)
            except Exception as error:
                raise InputError(f"{factory.name} does not start: {describe_error(error)}") from None
        self._game = self._make()

    def spec(self) -> Spec:
        return self._game.spec

    def play(self, seed: int, actions: Actions, first: int, is_fresh: bool, seconds: float) -> Trial:
        if is_fresh:
            self._game.close()
            self._game = self._make()
        game, trial, played = (
            self._game,
            Trial(seed, [], first),
            np.array(actions, self._game.spec.actions.zeros().dtype),
        )
        observations, rewards, steps = [], [0.0], 0
        if isinstance(game, ReportsIncidents):
            game.on_incident = lambda incident: trial.faults.append(
                Fault(incident.kind, incident.message, steps)
            )
        try:
            with _time_limit(seconds):
                game.reset(np.array([seed], np.uint64))
                observations.append(game.observation[0].copy())
                for steps, action in enumerate(played, 1):  # noqa: B007
                    _make_legal(game, action)
                    game.step(action[None])
                    has_ended = game.terminated[0] or game.truncated[0]
                    observations.append((game.final_observation if has_ended else game.observation)[0].copy())
                    rewards.append(game.reward.item(0))
                    if has_ended:
                        trial.is_over = bool(game.terminated[0])
                        break
        except (Exception, SystemExit) as error:
            trial.is_broken = True
            trial.faults.append(Fault(*_describe(error), steps))
        seen = np.array(observations).reshape(len(observations), *game.observation.shape[1:])
        for step, _, *index in np.argwhere(~np.isfinite(seen))[:1].tolist():
            message = f"the observation's item {', '.join(map(str, index))} is NaN or infinite"
            trial.faults, trial.is_over, trial.is_broken = [Fault("not-a-number", message, step)], False, True
            steps, seen = step, seen[:step]
        trial.actions, trial.scores = played[:steps].tolist(), np.cumsum(rewards)[first : len(seen)].tolist()
        _fill_rows(trial, seen[first:], game.spec)
        return trial

    def frames(self, seed: int, actions: Actions, shown: Sequence[int]) -> list[Array]:
        frames = []
        with contextlib.suppress(Exception, SystemExit), _time_limit(START_SECONDS / 2):
            for step, (image, _) in enumerate(
                self._factory.replay_frames(self._settings, seed, np.array(actions))
            ):
                if step in shown:
                    frames.append(np.asarray(image.convert("RGB")))
        return frames

    def _make(self) -> Game:
        """A compiled class runs as ordinary Python, where its errors have their lines."""
        make = self._factory.make_plain if isinstance(self._factory, EnvFactory) else self._factory.make
        return make(self._settings, 1)


def _make_legal(game: Game, action: Array) -> None:
    """Replaces the illegal choices of action[seat] by legal ones, in place."""
    if game.legal is None:
        return
    counts = game.spec.actions.counts
    for seat in np.flatnonzero(game.acting[0]).tolist():
        choices, first = action.reshape(len(action), -1)[seat], 0
        for index, count in enumerate(counts):
            legal, first = game.legal[0, seat, first : first + count], first + count
            if not legal[choices[index]]:
                choices[index] = np.flatnonzero(legal)[choices[index] % legal.sum()]


def _describe(error: BaseException) -> tuple[str, str]:
    before, _, file = where_raised(error).partition(" at ")
    place = f"{before} at {Path(file).name}" if file else ""
    if isinstance(error, _HangError):
        return "hang", f"a step does not end{place.rpartition(', line')[0]}"
    if isinstance(error, InputError):
        return "not-a-number" if "not a finite number" in str(error) else "error", str(error)
    return "crash" if isinstance(error, SystemExit) else "error", f"{type(error).__name__}: {error}{place}"


def _fill_rows(trial: Trial, observations: Array, spec: Spec) -> None:
    """Takes observations[row, seat]."""
    trial.signatures = [zlib.crc32(each.tobytes()) for each in observations]
    if not len(observations):
        return
    if spec.observations.is_picture:
        axis = spec.observations.channel_axis()
        greys = (
            observations[:, 0] if axis is None else observations[:, 0].mean(axis=1 + axis).astype(np.uint8)
        )
        size = PICTURE_SIDE, PICTURE_SIDE
        trial.pictures = np.array(
            [Image.fromarray(grey).resize(size, Image.Resampling.BOX) for grey in greys]
        )
        trial.numbers = np.zeros((len(observations), 0))
        return
    trial.numbers = observations.reshape(len(observations), -1)
    if spec.seats == 1 and 2 <= trial.numbers.shape[1] <= MAX_POSITION_NUMBERS:
        trial.positions = trial.numbers[:, :2].astype(np.float64)

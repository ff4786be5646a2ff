"""Steps a batch of a slow Python game in several processes, over shared memory."""

import contextlib
import functools
import itertools
import mmap
import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from sparring.api.game import Game, ObservationWriter, Seeds
from sparring.api.protocols import HasLead
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array, Arrays
from sparring.core.processes import Worker, count_cores

MIN_SECONDS_PER_PROCESS = 150e-6
"""A process must have this much work in each step, or waking it costs more than it saves."""
_SHARED = (
    "observation",
    "final_observation",
    "acting",
    "legal",
    "final_legal",
    "paused",
    "reward",
    "terminated",
    "truncated",
    "won",
    "lost",
    "lead",
    "actions",
)
_STEP = "step"

MakeGame: TypeAlias = Callable[[int], Game]


def count_processes(batch_seconds: float) -> int:
    """Returns how many processes should share a batch whose step takes so long."""
    if multiprocessing.parent_process() is not None or "RAY_JOB_ID" in os.environ:  # the cores are taken
        return 1
    return max(1, min(count_cores(), int(batch_seconds / MIN_SECONDS_PER_PROCESS)))


class WorkerGame(Game):
    """Divides the copies among this process and workers. Results are the same however they are divided."""

    @classmethod
    def if_possible(cls, make_game: MakeGame, copies: int, processes: int) -> Game:
        """Returns a plain batch if the game cannot be sent to another process."""
        try:
            cloudpickle.dumps(make_game)
        except (pickle.PicklingError, TypeError):
            return make_game(copies)
        return cls(make_game, copies, processes)

    def __init__(self, make_game: MakeGame, copies: int, processes: int) -> None:
        ends = np.linspace(0, copies, processes + 1).astype(int).tolist()
        self._slices = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._local = make_game(ends[1])
        super().__init__(self._local.spec, copies)
        self.actions = self.spec.actions.zeros(copies, self.spec.seats)
        if isinstance(self._local, HasLead):
            self.lead = np.zeros(copies)
        arrays = {name: array for name in _SHARED if (array := getattr(self, name, None)) is not None}
        layout = np.dtype([(name, array.dtype, array.shape) for name, array in arrays.items()], align=True)
        self._folder = tempfile.TemporaryDirectory(prefix="sparring-", ignore_cleanup_errors=True)
        path = Path(self._folder.name, "arrays")
        path.write_bytes(np.array(tuple(arrays.values()), layout).tobytes())
        _share_arrays(self, path, layout, slice(None))
        _share_arrays(self._local, path, layout, self._slices[0])
        self._workers = [
            Worker(functools.partial(_serve, make_game, path, layout, part)) for part in self._slices[1:]
        ]

    def reset(self, seeds: Seeds) -> None:
        self._call(_reset, [seeds[part] for part in self._slices])

    def step(self, actions: Array) -> None:
        self.actions[:] = actions
        for worker in self._workers:
            worker.send(_STEP)
        self.reports_wins = any([_step(self._local), *map(self._receive, self._workers)])

    def state(self) -> Arrays:
        states = self._call(_state, self._slices)
        joined = {name: np.concatenate([each[name] for each in states]) for name in ("seeds", "observation")}
        return {name: array for each in states for name, array in each.items()} | joined

    def restore(self, state: Arrays) -> bool:
        return all(self._call(_restore, [(state, part) for part in self._slices]))

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        other_view = self._local.viewer(observations) and functools.partial(self._write_view, observations)
        return super().viewer(observations) or other_view

    def close(self) -> None:
        for worker in self._workers:
            worker.send((_close, None))
        for worker in self._workers:
            with contextlib.suppress(OSError):
                worker.pipe.poll(1)
            worker.stop()
        self._workers = []
        self._local.close()
        self._folder.cleanup()

    def _write_view(self, space: ObservationSpace, places: Array, out: Array, is_final: bool) -> None:
        out[:] = np.concatenate(self._call(_view, [space] * len(self._slices)))[places]

    def _call(self, function: Callable[[Any, Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """Returns `function(game, argument)` from each process."""
        for worker, argument in zip(self._workers, arguments[1:], strict=True):
            worker.send((function, argument))
        results = [function(self._local, arguments[0]), *map(self._receive, self._workers)]
        self._folder.cleanup()  # all have opened the file by now, and a kill must not leave it behind
        return results

    def _receive(self, worker: Worker) -> Any:
        if (message := worker.receive()) is None:
            raise OSError(
                "a process that steps the game has died. Any earlier save is intact, and `resume` goes on."
            )
        return message


def _share_arrays(game: Any, path: Path, layout: np.dtype[Any], copies: slice) -> None:
    with path.open("r+b") as file:
        shared = np.frombuffer(mmap.mmap(file.fileno(), 0), layout)
    for name in layout.names or ():
        setattr(game, name, shared[name][0, copies])
    game.shaped_reward = game.reward


def _serve(make_game: MakeGame, path: Path, layout: np.dtype[Any], copies: slice, parent: Connection) -> None:
    game = make_game(copies.stop - copies.start)
    _share_arrays(game, path, layout, copies)
    while True:
        message = parent.recv()
        parent.send(_step(game) if message == _STEP else message[0](game, message[1]))


def _step(game: Any) -> bool:
    game.step(game.actions)
    return game.reports_wins


def _reset(game: Game, seeds: Seeds) -> bool:
    game.reset(seeds)
    return True


def _close(game: Game, _: None) -> bool:
    game.close()
    return True


def _view(game: Game, space: ObservationSpace) -> Array:
    places, write = np.arange(game.copies * game.spec.seats), game.viewer(space)
    assert write is not None
    write(places, out := np.zeros((len(places), *space.shape), space.dtype), False)
    return out


def _state(game: Game, copies: slice) -> Arrays:
    """Numbers each copy's actions by its place in the whole batch."""
    state = game.state()
    actions = {f"actions.{copies.start + copy}": state.pop(f"actions.{copy}") for copy in range(game.copies)}
    return state | actions


def _restore(game: Game, state_and_copies: tuple[Arrays, slice]) -> bool:
    state, copies = state_and_copies
    own = {name: state[name][copies] for name in ("seeds", "observation") if name in state}
    names = {f"actions.{copy}": f"actions.{copies.start + copy}" for copy in range(game.copies)}
    return game.restore(own | {name: state[stored] for name, stored in names.items() if stored in state})

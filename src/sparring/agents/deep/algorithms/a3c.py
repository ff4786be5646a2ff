"""Asynchronous advantage actor-critic (Mnih et al., 2016).

Each worker process copies the global network, plays games of its own, and applies A2C's gradient to the
global network. That and Adam's moments lie in shared memory, and nobody takes a lock (Recht et al., 2011).
The parent only gathers statistics, and requests each rollout of the budget a few in advance.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait

import numpy as np
from pydantic import Field

from sparring.agents.deep.algorithms.a2c import A2C
from sparring.agents.deep.algorithms.policy_gradient import PolicyGradientSettings
from sparring.agents.deep.buffers.episode_stats import RolloutStats
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.threads import one_thread
from sparring.api.game import Game
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError
from sparring.core.processes import Worker, count_cores
from sparring.core.rng import Stream, spawn
from sparring.wrappers.base import reset_for_training

MAX_PENDING_ROLLOUTS = 4
MAX_FAILED_STARTS = 3
READY = "ready"


class A3cSettings(PolicyGradientSettings):
    workers: int = Field(default_factory=lambda: min(count_cores(), 4), ge=1, le=64)
    """The number of worker processes. Each plays `envs` copies of its own."""


def run_worker(
    make_local: Callable[[], "A3C"],
    shared: Network,
    optimiser: Adam,
    make_game: Callable[[], Game],
    parent: Connection,
) -> None:
    """Runs in a worker process. The local network plays, and its gradients update the shared one."""
    local = make_local()
    with make_game() as game:
        game.reset(spawn(local.seed, Stream.GAME, game.copies))
        local.collect(game)  # compiles before the clock starts
        local.gradient_step(local.rollout.every_step, {})
        reset_for_training(game, spawn(local.seed, Stream.GAME, game.copies))
        local.rollout.begin()
        local.optimiser = optimiser
        parent.send(READY)
        while True:
            local.totals, local.seconds = parent.recv()
            local.network.move_toward(shared)
            stats = local.collect(game)
            local.gradient_step(local.rollout.every_step, stats.measures)
            shared.update_input_stats(local.rollout.obs)
            parent.send(stats)


class A3C(A2C[A3cSettings]):
    settings_type = A3cSettings

    def build(self) -> None:
        super().build()
        self._workers: list[Worker] = []
        self._pending = [0] * self.settings.workers
        self._failed_starts = [0] * self.settings.workers
        self._launches = itertools.count()

    def own_state(self) -> Arrays:
        """Returns nothing: workers begin new episodes when a run resumes."""
        return {}

    def use_device(self, name: str) -> None:
        if name != "cpu":
            raise InputError(f"a3c's workers share the CPU's memory, so it cannot run on {name!r}. a2c can.")

    @contextlib.contextmanager
    def running(self, make_game: Callable[[], Game]) -> Iterator[None]:
        self._make_game = make_game
        try:
            self._workers.extend(map(self._launch, range(self.settings.workers)))
            for index in range(self.settings.workers):
                while self._receive(index) != READY:
                    continue
            with one_thread():  # the cores are the workers'
                yield
        finally:
            while self._workers:
                self._workers.pop().stop()

    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        stats = None
        while not isinstance(stats, RolloutStats):
            self._request_rollouts()
            pipes = [worker.pipe for worker in self._workers]
            # A random one of the ready workers, so that none is left waiting for requests.
            index = pipes.index(rng.choice(np.array(wait(pipes), object)))
            stats = self._receive(index)
        self._pending[index] -= 1
        self._failed_starts[index] = 0
        returns = stats.episodes["return"]
        for worker in range(self.settings.workers):
            measure = (returns.sum(), len(returns)) if worker == index else (0, 0)
            stats.measures[f"return/worker {worker + 1}"] = measure
        return stats

    def _request_rollouts(self) -> None:
        size = self.settings.envs * self.settings.horizon
        while min(self._pending) < MAX_PENDING_ROLLOUTS:
            if self.budget.spent(self.steps + size * sum(self._pending), self.episodes) >= 1:
                return
            index = self._pending.index(min(self._pending))
            self._workers[index].send((self.totals, self.seconds))
            self._pending[index] += 1

    def _receive(self, index: int) -> RolloutStats | str | None:
        """Returns a worker's next message. A dead one is replaced, and its rollouts are requested again."""
        message = self._workers[index].receive()
        if message is None:
            self._workers[index].stop()
            self._workers[index] = self._launch(index)
        return message

    def _launch(self, index: int) -> Worker:
        if self._failed_starts[index] == MAX_FAILED_STARTS:
            raise OSError(
                f"worker {index + 1} keeps dying. Any earlier save is intact, and `resume` goes on."
            )
        self._failed_starts[index] += 1
        self._pending[index] = 0
        seed = int(np.random.default_rng([self.seed, self.steps, next(self._launches)]).integers(2**63))
        make_local = functools.partial(type(self), self.spec, self.settings, seed, self.budget, 2)
        arguments = make_local, self.network, self.optimiser, self._make_game
        return Worker(functools.partial(run_worker, *arguments))

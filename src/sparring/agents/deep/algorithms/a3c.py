"""Asynchronous advantage actor-critic (Mnih et al., 2016).

Each worker process copies the global network, plays games of its own, and applies A2C's gradient to the
global network. That and Adam's moments lie in shared memory, and nobody takes a lock (Recht et al., 2011).
The parent only keeps the books: it hands out a ticket for each rollout of the budget, a few in advance.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait

import numpy as np
import torch

from sparring.agents.deep.algorithms.a2c import play_and_criticise
from sparring.agents.deep.algorithms.base import DeepLearner
from sparring.agents.deep.buffers.episode_stats import RolloutStats, clock
from sparring.agents.deep.buffers.rollout import Rollout
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.settings import A3cSettings
from sparring.agents.schedules import value_at
from sparring.api.game import Game
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.processes import Worker
from sparring.core.rng import Stream, spawn

TICKETS_AHEAD = 4
MOST_FALSE_STARTS = 3
READY = "ready"


def work(
    shared: Network,
    optimiser: Adam,
    settings: A3cSettings,
    make_game: Callable[[], Game],
    seed: int,
    totals: Array,
    parent: Connection,
) -> None:
    local = Network(shared.spec, settings)
    rollout = Rollout(local, settings, seed)
    with make_game() as game:
        game.reset(spawn(seed, Stream.GAME, game.copies))
        play_and_criticise(game, local, rollout, settings, totals)  # compiles before the clock starts
        game.reset(spawn(seed, Stream.GAME, game.copies))
        game.stagger()
        rollout.begin()
        parent.send(READY)
        while True:
            totals = parent.recv()
            local.follow(shared)
            gradient, stats = play_and_criticise(game, local, rollout, settings, totals)
            optimiser.step(gradient, value_at(settings.learning_rate, clock(totals)))
            shared.adapt_to(rollout.observations)
            parent.send(stats)


class A3cLearner(DeepLearner[A3cSettings]):
    def prepare(self) -> None:
        self._workers: list[Worker] = []
        self._tickets = [0] * self.settings.workers
        self._false_starts = [0] * self.settings.workers
        self._launches = itertools.count()

    def use_device(self, name: str) -> None:
        if name != "cpu":
            raise InputError(f"a3c's workers share the CPU's memory, so it cannot run on {name!r}. a2c can.")

    @contextlib.contextmanager
    def running(self, make_game: Callable[[], Game]) -> Iterator[None]:
        self._make_game, threads = make_game, torch.get_num_threads()
        torch.set_num_threads(1)  # the cores are the workers'
        try:
            self._workers.extend(map(self._launch, range(self.settings.workers)))
            for index in range(self.settings.workers):
                while self._hear(index) != READY:
                    continue
            yield
        finally:
            while self._workers:
                self._workers.pop().stop()
            torch.set_num_threads(threads)

    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        stats = None
        while not isinstance(stats, RolloutStats):
            self._hand_out_tickets()
            pipes = [worker.pipe for worker in self._workers]
            # Any of those that have something to say, so that none is left waiting for tickets.
            index = pipes.index(rng.choice(np.array(wait(pipes), object)))
            stats = self._hear(index)
        self._tickets[index] -= 1
        self._false_starts[index] = 0
        earned = stats.episodes["return"]
        for each in range(self.settings.workers):
            stats.measures[f"return/worker {each + 1}"] = (
                (earned.sum(), len(earned)) if each == index else (0, 0)
            )
        return stats

    def _hand_out_tickets(self) -> None:
        size = self.settings.envs * self.settings.horizon
        while min(self._tickets) < TICKETS_AHEAD:
            if self.budget.spent(self.steps + size * sum(self._tickets), self.episodes) >= 1:
                return
            index = self._tickets.index(min(self._tickets))
            self._workers[index].send(self.totals)
            self._tickets[index] += 1

    def _hear(self, index: int) -> RolloutStats | str | None:
        """A worker's next message. One that has died is replaced, and its tickets are handed out again."""
        message = self._workers[index].receive()
        if message is None:
            self._workers[index].stop()
            self._workers[index] = self._launch(index)
        return message

    def _launch(self, index: int) -> Worker:
        if self._false_starts[index] == MOST_FALSE_STARTS:
            raise OSError(
                f"worker {index + 1} keeps dying. Any earlier save is intact, and `resume` goes on."
            )
        self._false_starts[index] += 1
        self._tickets[index] = 0
        seed = int(np.random.default_rng([self.seed, self.steps, next(self._launches)]).integers(2**63))
        given = self.network, self.optimiser, self.settings, self._make_game, seed, self.totals
        return Worker(functools.partial(work, *given))

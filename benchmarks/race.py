"""What the compared trainers share: one game, one timer and one stopping rule."""

import collections
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np

from sparring.api.algorithm import Budget
from sparring.api.registry import find_algorithm
from sparring.games.fight.bots import Bot
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings
from sparring.wrappers.seating import Versus
from sparring.wrappers.shaping import ShapedReward

SKILL, SKILL_ROUNDS, MAX_SECONDS, THROUGHPUT_SECONDS = 0.9, 300, 30, 5


class StopError(Exception):
    pass


class TimedGame(Versus):
    """Every trainer plays one bot in this same batch, gets the same shaped reward, and is timed by it.

    The clock starts after `warm` steps, which should include an update, and stops after a whole `horizon`.
    """

    def __init__(
        self,
        goal: str,
        seed: int,
        copies: int,
        horizon: int,
        warm: int,
        shaping: float = 1,
        bot: str = "rusher",
    ) -> None:
        fight = Fight(FightSettings(), copies)
        super().__init__(ShapedReward(fight, shaping), [(bot, Bot(bot, fight.spec))])
        self.reset(np.random.default_rng(seed).integers(2**63, size=copies).astype(np.uint64))
        self.goal, self.horizon, self.calls = goal, horizon, -warm
        self.recent, self.playing = collections.deque(maxlen=SKILL_ROUNDS), 0.0
        self.box = gymnasium.spaces.Box(-3, 3, self.spec.observations.shape, np.float32)
        self.choices = gymnasium.spaces.Discrete(self.spec.actions.n)

    def step(self, actions: np.ndarray) -> None:
        now = time.perf_counter()
        if self.calls == 0:
            self.began, self.playing = now, 0.0
        elif self.calls > 0 and self.calls % self.horizon == 0:
            seconds, skilled = now - self.began, sum(self.recent) >= SKILL * SKILL_ROUNDS
            if (skilled or seconds > MAX_SECONDS) if self.goal == "skill" else seconds > THROUGHPUT_SECONDS:
                steps = self.calls * self.copies
                raise StopError(
                    {"seconds": seconds, "steps": steps, "skilled": skilled, "playing": self.playing}
                )
        self.calls += 1
        super().step(np.asarray(actions, np.int64).reshape(self.copies, 1))
        self.playing += time.perf_counter() - now
        self.reward[:] = self.shaped_reward  # which is what the peers read
        self.recent.extend(self.won[self.terminated, 0].tolist())

    def train_ours(self, agent: str, settings: dict, seed: int) -> None:
        """Trains one of our agents."""
        chosen = find_algorithm(agent).complete_settings(self.spec, None, settings)
        learner = find_algorithm(agent)(self.spec, chosen, seed, Budget(), 16)
        learner.begin(self)
        while True:
            learner.advance(self, 64)

    def for_baselines(self) -> object:
        """Returns the batch as a Stable-Baselines3 `VecEnv`, without the cost of that library's wrappers."""
        from stable_baselines3.common.vec_env import VecEnv

        timed_game = self

        class Env(VecEnv):
            def reset(self) -> np.ndarray:
                return timed_game.observation[:, 0].copy()

            def step_async(self, actions: np.ndarray) -> None:
                timed_game.step(actions)

            def step_wait(self) -> tuple:
                return (
                    self.reset(),
                    timed_game.reward[:, 0].copy(),
                    timed_game.terminated.copy(),
                    [{}] * timed_game.copies,
                )

            def get_attr(self, name: str, indices: object = None) -> list:
                return [None] * timed_game.copies

            close = set_attr = env_method = env_is_wrapped = None

        return Env(self.copies, self.box, self.choices)


def run_until_stopped(train: Callable[[], None]) -> None:
    """Trains until the game raises `StopError`, and prints the result for `run_trainer`."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            train()
    except StopError as stop:
        print(json.dumps(stop.args[0]))


def run_trainer(script: str, *arguments: object) -> dict:
    """Runs a trainer in a process of its own."""
    command = [sys.executable, str(Path(__file__).resolve().with_name(script)), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
        )


def times(results: tuple[dict, ...]) -> str:
    return ", ".join(f"{'' if each['skilled'] else 'over '}{each['seconds']:.1f}" for each in results)

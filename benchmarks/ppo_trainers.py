"""One PPO trainer on the fight, until a stopwatch or a win rate stops it. ppo_speed.py runs this."""

import collections
import contextlib
import io
import json
import sys
import tempfile
import time

import gymnasium
import numpy as np

from sparring.agents.base import Budget
from sparring.agents.deep.settings import PpoSettings
from sparring.games.fight.bots import Bot
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings
from sparring.versus import Versus

WIDTH, ENVS, HORIZON = 128, 1024, 32
GAMMA, LAMBDA, LEARNING_RATE, ENTROPY = 0.98, 0.85, 0.003, 0.01
SKILL, SKILL_ROUNDS, MOST_SECONDS, THROUGHPUT_SECONDS = 0.9, 300, 180, 5


class StopError(Exception):
    pass


class Arena(Versus):
    """Every trainer plays `rusher` in this same batch, is paid the same shaped reward, and is timed by it."""

    def __init__(self, goal: str, seed: int) -> None:
        fight = Fight(FightSettings(), ENVS)
        super().__init__(fight, [("rusher", Bot("rusher", fight.spec))])
        self.reset(np.random.default_rng(seed).integers(2**63, size=ENVS).astype(np.uint64))
        self.goal, self.calls, self.recent = goal, 0, collections.deque(maxlen=SKILL_ROUNDS)
        self.box = gymnasium.spaces.Box(-3, 3, self.spec.observations.shape, np.float32)
        self.choices = gymnasium.spaces.Discrete(self.spec.actions)

    def step(self, actions: np.ndarray) -> None:
        # The clock starts after the first update, which warms everything up, and stops after a whole one.
        if self.calls == HORIZON:
            self.began = time.perf_counter()
        elif self.calls and self.calls % HORIZON == 0:
            seconds, skilled = time.perf_counter() - self.began, sum(self.recent) >= SKILL * SKILL_ROUNDS
            if (skilled or seconds > MOST_SECONDS) if self.goal == "skill" else seconds > THROUGHPUT_SECONDS:
                raise StopError(
                    {"seconds": seconds, "steps": (self.calls - HORIZON) * ENVS, "skilled": skilled}
                )
        self.calls += 1
        super().step(np.asarray(actions, np.int64).reshape(ENVS, 1))
        self.reward += self.progress
        self.recent.extend(self.won[self.terminated, 0].tolist())


def ours(arena: Arena, memory: str, minibatch: int, seed: int) -> None:
    from sparring.agents.deep.ppo import PpoLearner

    shape = {
        "hidden": WIDTH,
        "layers": 1,
        "memory": memory,
        "envs": ENVS,
        "horizon": HORIZON,
        "minibatch": minibatch,
    }
    tuning = {
        "gamma": GAMMA,
        "lambda": LAMBDA,
        "learning_rate": LEARNING_RATE,
        "entropy": ENTROPY,
        "shaping": 0,
    }
    learner = PpoLearner(arena.spec, PpoSettings.read({**shape, **tuning, "epochs": 1}), seed, Budget(), 16)
    while True:
        learner.advance(arena, 1)


def puffer(arena: Arena, memory: str, minibatch: int, seed: int, optimiser: str = "adam") -> None:
    import pufferlib.models
    import pufferlib.pufferl
    import torch

    class Env(pufferlib.PufferEnv):
        single_observation_space, single_action_space, num_agents = arena.box, arena.choices, ENVS
        agents_per_batch = ENVS

        def reset(self, seed: int | None = None) -> tuple:
            self.observations[:] = arena.observation[:, 0]
            return self.observations, []

        def step(self, actions: np.ndarray) -> tuple:
            arena.step(actions)
            self.observations[:], self.rewards[:] = arena.observation[:, 0], arena.reward[:, 0]
            self.terminals[:] = arena.terminated
            return self.observations, self.rewards, self.terminals, self.truncations, []

    torch.manual_seed(seed)
    sys.argv[1:], env = [], Env()
    config = pufferlib.pufferl.load_config("default")["train"]
    config |= {"env": "fight", "device": "cpu", "use_rnn": memory == "lstm", "optimizer": optimiser}
    config |= {"bptt_horizon": HORIZON, "minibatch_size": minibatch, "total_timesteps": 10**9}
    config |= {"gamma": GAMMA, "gae_lambda": LAMBDA, "ent_coef": ENTROPY, "data_dir": tempfile.mkdtemp()}
    if optimiser == "adam":
        config["learning_rate"] = LEARNING_RATE
    policy = pufferlib.models.Default(env, WIDTH)
    trainer = pufferlib.pufferl.PuffeRL(
        config, env, pufferlib.models.LSTMWrapper(env, policy, WIDTH, WIDTH) if memory == "lstm" else policy
    )
    try:
        while True:
            trainer.evaluate()
            trainer.train()
    finally:
        trainer.utilization.stop()


def baselines(arena: Arena, memory: str, minibatch: int, seed: int) -> None:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecEnv

    class Env(VecEnv):
        def reset(self) -> np.ndarray:
            return arena.observation[:, 0].copy()

        def step_async(self, actions: np.ndarray) -> None:
            arena.step(actions)

        def step_wait(self) -> tuple:
            return self.reset(), arena.reward[:, 0].copy(), arena.terminated.copy(), [{}] * ENVS

        def get_attr(self, name: str, indices: object = None) -> list:
            return [None] * ENVS

        close = set_attr = env_method = env_is_wrapped = None

    network = {"net_arch": [WIDTH], "activation_fn": torch.nn.ReLU}
    tuning = {"gamma": GAMMA, "gae_lambda": LAMBDA, "learning_rate": LEARNING_RATE, "ent_coef": ENTROPY}
    env = Env(ENVS, arena.box, arena.choices)
    PPO(
        "MlpPolicy",
        env,
        n_steps=HORIZON,
        batch_size=minibatch,
        n_epochs=1,
        policy_kwargs=network,
        seed=seed,
        **tuning,
    ).learn(10**9)


if __name__ == "__main__":
    name, memory, goal, minibatch, seed = sys.argv[1:]
    trainers = {
        "sparring": ours,
        "puffer": puffer,
        "puffer-muon": lambda *given: puffer(*given, "muon"),
        "sb3": baselines,
    }
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            trainers[name](Arena(goal, int(seed)), memory, int(minibatch), int(seed))
    except StopError as stop:
        print(json.dumps(stop.args[0]))
